// The files of tests/data, which tests/oracles/make_fixtures.py writes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"

namespace llmc {

std::string DataPath(std::string_view name);

// A prompt, and the logits that transformers gives for it in f32.
class ExpectedLogits {
 public:
  // `model` is "llama", "sharded" or "gpt2".
  explicit ExpectedLogits(std::string_view model);

  absl::Span<const int32_t> tokens() const { return tokens_; }

  // The largest relative L2 error of any row, each row's mean subtracted. Infinite unless there is
  // a row of finite logits for every token.
  double WorstError(absl::Span<const float> logits) const;

 private:
  std::vector<int32_t> tokens_;
  std::vector<float> logits_;
};

}  // namespace llmc
