#include "runtime/plan/plan_file.h"

#include <cstring>
#include <utility>

#include "base/status.h"
#include "xxhash.h"

namespace llmc {
namespace {

template <typename... Pieces>
absl::Status Damaged(const Pieces&... pieces) {
  return absl::DataLossError(absl::StrCat(pieces..., "; compile the model again"));
}

}  // namespace

uint64_t HeaderChecksum(absl::Span<const uint8_t> bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

uint64_t WeightChecksum(const WeightLayout& layout, int64_t first_panel,
                        absl::Span<const uint8_t> panels) {
  uint64_t sum = 0;
  for (size_t offset = 0; offset < panels.size(); offset += layout.panel_bytes()) {
    sum += XXH3_64bits_withSeed(&panels[offset], layout.panel_bytes(), first_panel++);
  }
  return sum;
}

absl::StatusOr<std::shared_ptr<const PlanFile>> PlanFile::Open(const std::string& path) {
  auto file = std::make_shared<PlanFile>();
  ASSIGN_OR_RETURN(file->file_, MappedFile::Open(path));
  RETURN_IF_ERROR(InContext(file->Parse(), path));
  return file;
}

absl::Status PlanFile::Parse() {
  const absl::Span<const uint8_t> bytes = file_->bytes();
  if (!file_->text().starts_with(kPlanMagic)) {
    return Invalid("not a plan; make one from a model with `llmc compile`");
  }
  if (bytes.size() < kWeightsOffset) return Damaged("the plan is cut off");
  PlanPreamble preamble;
  std::memcpy(&preamble, bytes.data(), sizeof(preamble));
  if (preamble.format_version != kPlanFormatVersion) {
    return Unsupported("the plan has format version ", preamble.format_version,
                       ", and this release reads version ", kPlanFormatVersion,
                       "; upgrade llmc, or compile the model again");
  }

  const uint64_t body_bytes = bytes.size() - kWeightsOffset;
  if (preamble.weights_bytes > body_bytes ||
      preamble.header_bytes > body_bytes - preamble.weights_bytes) {
    return Damaged("the plan is cut off: it has ", bytes.size(), " of its ",
                   kWeightsOffset + preamble.weights_bytes + preamble.header_bytes, " bytes");
  }
  weights_ = bytes.subspan(kWeightsOffset, preamble.weights_bytes);
  const auto header = bytes.subspan(kWeightsOffset + preamble.weights_bytes, preamble.header_bytes);
  if (HeaderChecksum(header) != preamble.header_checksum) {
    return Damaged("the plan's header is damaged");
  }
  flatbuffers::Verifier verifier(header.data(), header.size());
  if (!schema::VerifyPlanBuffer(verifier)) return Damaged("the plan's header is malformed");
  schema::GetPlan(header.data())->UnPackTo(&plan_);
  return absl::OkStatus();
}

std::shared_ptr<const PlanFile> PlanFile::WithPlan(Plan plan) const {
  auto other = std::make_shared<PlanFile>();
  other->plan_ = std::move(plan);
  other->file_ = file_;
  other->weights_ = weights_;
  return other;
}

absl::Status PlanFile::CheckWeights() const {
  for (const Weight& weight : plan_.weights) {
    const auto packed = weights_.subspan(weight.offset, weight.bytes);
    if (WeightChecksum(LayoutOf(weight), 0, packed) != weight.checksum) {
      return Damaged("the plan's weight ", weight.name, " is damaged");
    }
  }
  return absl::OkStatus();
}

}  // namespace llmc
