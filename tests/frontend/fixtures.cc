#include "tests/frontend/fixtures.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "frontend/description.h"
#include "frontend/safetensors/safetensors_file.h"
#include "tests/support/files.h"

namespace llmc {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double Mean(absl::Span<const float> row) {
  return std::accumulate(row.begin(), row.end(), 0.0) / row.size();
}

double RowError(absl::Span<const float> actual, absl::Span<const float> expected) {
  const double actual_mean = Mean(actual);
  const double expected_mean = Mean(expected);
  double difference = 0;
  double size = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    difference += std::pow(actual[i] - actual_mean - (expected[i] - expected_mean), 2);
    size += std::pow(expected[i] - expected_mean, 2);
  }
  return std::isnan(difference) ? kInfinity : std::sqrt(difference / size);
}

}  // namespace

std::string DataPath(std::string_view name) {
  return SourcePath(absl::StrCat("tests/data/", name));
}

ExpectedLogits::ExpectedLogits(std::string_view model) {
  const std::string path = DataPath(absl::StrCat(model, "-expected.safetensors"));
  const StoredTensors tensors = KeyByName(ReadSafetensors(path).value()).value();
  const std::vector<float> tokens = Decode(View(tensors.at("tokens")).value());
  tokens_.assign(tokens.begin(), tokens.end());
  logits_ = Decode(View(tensors.at("logits")).value());
}

double ExpectedLogits::WorstError(absl::Span<const float> logits) const {
  if (logits.size() != logits_.size()) return kInfinity;
  const size_t width = logits_.size() / tokens_.size();
  double worst = 0;
  for (size_t start = 0; start < logits_.size(); start += width) {
    worst = std::max(worst, RowError(logits.subspan(start, width), {&logits_[start], width}));
  }
  return worst;
}

}  // namespace llmc
