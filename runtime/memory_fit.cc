#include "runtime/memory_fit.h"

#include <algorithm>
#include <utility>

#include "base/byte_count.h"
#include "base/status.h"
#include "runtime/plan/step.h"

namespace llmc {
namespace {

// Cache slots are numbered with 32-bit integers.
constexpr int kMaxSlots = 1 << 28;
// Kernels index a buffer with 32-bit integers, and Vulkan drivers limit an allocation's size.
constexpr uint64_t kMaxGpuBufferBytes = uint64_t{1} << 31;

int MaxContext(const EngineOptions& options) {
  return std::min(kMaxContext, kMaxSlots / options.sequences);
}

absl::Status CheckOptions(const ModelInfo& model, const EngineOptions& options) {
  if (options.sequences < 1 || options.sequences > kMaxStepTokens) {
    return Invalid("there can be 1 to ", kMaxStepTokens, " sequences, not ", options.sequences);
  }
  if (model.context_is_fixed && options.context > model.context_length) {
    return Invalid("this model has only ", model.context_length,
                   " positions, so its context cannot be ", options.context);
  }
  if (options.context < 0 || options.context > MaxContext(options)) {
    return Invalid("the context can be at most ", MaxContext(options), ", not ", options.context);
  }
  return absl::OkStatus();
}

// Says why the layout does not fit, or nothing if it does.
std::string Shortfall(const Plan& plan, const MemoryLayout& memory, uint64_t available_bytes) {
  if (memory.total_bytes() > available_bytes) {
    return absl::StrCat("needs ", FormatBytes(memory.total_bytes()), ", and ",
                        FormatBytes(available_bytes), " is available");
  }
  for (const Placement& place : memory.buffers) {
    if (plan.target != Target::kCpu && place.space != Space::kWeights &&
        place.bytes > kMaxGpuBufferBytes) {
      return absl::StrCat("needs a buffer of ", FormatBytes(place.bytes), ", and a GPU's limit is ",
                          FormatBytes(kMaxGpuBufferBytes));
    }
  }
  return "";
}

// The longest context of whole pages below the options' that fits, or 0.
int LongestContext(const Plan& plan, EngineOptions options, uint64_t available_bytes) {
  int fitting_pages = 0;
  for (int too_many = CeilDiv(options.context, kPageTokens); too_many - fitting_pages > 1;) {
    const int pages = (fitting_pages + too_many) / 2;
    options.context = pages * kPageTokens;
    const bool fits = Shortfall(plan, LayOut(plan, options), available_bytes).empty();
    (fits ? fitting_pages : too_many) = pages;
  }
  return fitting_pages * kPageTokens;
}

}  // namespace

MemoryLayout LayOut(const Plan& plan, const EngineOptions& options) {
  const int tokens =
      std::min<int64_t>(int64_t{options.context} * options.sequences, kMaxStepTokens);
  const Limits limits{.rows = {.tokens = RowBucket(tokens),
                               .outputs = RowBucket(std::clamp(options.max_outputs, 1, tokens))},
                      .context = RoundUp(options.context, kPageTokens),
                      .sequences = options.sequences};
  return PlaceBuffers(plan, limits, options.reuse);
}

absl::StatusOr<MemoryFit> FitInMemory(const Plan& plan, EngineOptions options,
                                      uint64_t available_bytes) {
  RETURN_IF_ERROR(CheckOptions(*plan.model, options));
  const bool may_lower = options.context == 0;
  if (may_lower) {
    options.context = std::min(plan.model->context_length, MaxContext(options));
  }
  MemoryLayout memory = LayOut(plan, options);
  const std::string shortfall = Shortfall(plan, memory, available_bytes);
  if (shortfall.empty()) return MemoryFit{options.context, std::move(memory)};

  const int longest = LongestContext(plan, options, available_bytes);
  if (longest == 0) {
    options.context = std::min(options.context, kPageTokens);
    return absl::ResourceExhaustedError(absl::StrCat(
        "too little memory: even with a context of ", options.context, " the plan ",
        Shortfall(plan, LayOut(plan, options), available_bytes), "; use a smaller model"));
  }
  if (!may_lower) {
    return absl::ResourceExhaustedError(absl::StrCat("too little memory: with a context of ",
                                                     options.context, " the plan ", shortfall,
                                                     "; -c ", longest, " would fit"));
  }
  options.context = longest;
  return MemoryFit{longest, LayOut(plan, options)};
}

}  // namespace llmc
