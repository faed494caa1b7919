// A plan on disk: a preamble, the FlatBuffers header, and then the packed weights.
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
inline constexpr uint64_t kPlanFormatVersion = 1;

// The weights start at a multiple of this, which is a whole number of pages on any system.
inline constexpr uint64_t kWeightsAlignment = 65536;

struct PlanPreamble {
  char magic[8];
  uint64_t format_version;
  uint64_t header_bytes;
  uint64_t header_checksum;
  uint64_t weights_offset;
  uint64_t weights_bytes;
};

class PlanFile {
 public:
  static absl::StatusOr<std::shared_ptr<const PlanFile>> Open(const std::string& path);

  const Plan& plan() const { return plan_; }
  // The contents of Space::kWeights, mapped.
  absl::Span<const uint8_t> weights() const { return weights_; }

  // Reads every weight, which Open does not.
  absl::Status CheckWeights() const;

 private:
  Plan plan_;
  std::shared_ptr<const MappedFile> file_;
  absl::Span<const uint8_t> weights_;
};

}  // namespace llmc
