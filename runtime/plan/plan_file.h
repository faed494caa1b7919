// A plan on disk: a preamble, the packed weights, and then the FlatBuffers header. The header comes
// last so that weights can be written while kernels are still compiling.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "base/mapped_file.h"
#include "runtime/plan/plan.h"

namespace llmc {

inline constexpr std::string_view kPlanMagic = "LLMCPLAN";
inline constexpr uint64_t kPlanFormatVersion = 3;

// A whole number of pages on any system.
inline constexpr uint64_t kWeightsOffset = 65536;

struct PlanPreamble {
  char magic[8];
  uint64_t format_version;
  uint64_t weights_bytes;
  uint64_t header_bytes;
  uint64_t header_checksum;
};

uint64_t HeaderChecksum(absl::Span<const uint8_t> bytes);

// A weight's checksum is the sum of those of its panels, so that they can be written in any order.
uint64_t WeightChecksum(const WeightLayout& layout, int64_t first_panel,
                        absl::Span<const uint8_t> panels);

class PlanFile {
 public:
  static absl::StatusOr<std::shared_ptr<const PlanFile>> Open(const std::string& path);

  const Plan& plan() const { return plan_; }
  // The contents of Space::kWeights, mapped.
  absl::Span<const uint8_t> weights() const { return weights_; }

  // Another plan over these same weights, which it must place alike.
  std::shared_ptr<const PlanFile> WithPlan(Plan plan) const;

  // Reads every weight, which Open does not.
  absl::Status CheckWeights() const;

 private:
  absl::Status Parse();

  Plan plan_;
  std::shared_ptr<const MappedFile> file_;
  absl::Span<const uint8_t> weights_;
};

}  // namespace llmc
