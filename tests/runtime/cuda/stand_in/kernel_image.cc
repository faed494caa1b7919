#include "tests/runtime/cuda/stand_in/kernel_image.h"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "runtime/plan/placement.h"
#include "runtime/plan/plan_file.h"
#include "runtime/plan/step.h"

namespace llmc::stand_in {
namespace {

std::vector<const schema::Plan*> MappedPlans() {
  std::vector<const schema::Plan*> plans;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    // start-end permissions offset device inode path
    std::istringstream fields(line);
    void* start = nullptr;
    std::string end, permissions, offset, device, inode, path;
    fields >> start >> end >> permissions >> offset >> device >> inode >> path;
    const bool is_start_of_file = inode != "0" && std::stoull(offset, nullptr, 16) == 0;
    if (!is_start_of_file || !permissions.starts_with("r--") || path.starts_with("/dev/")) continue;
    const auto* preamble = static_cast<const PlanPreamble*>(start);
    if (!std::ranges::equal(preamble->magic, kPlanMagic)) continue;
    plans.push_back(
        schema::GetPlan(static_cast<char*>(start) + kWeightsOffset + preamble->weights_bytes));
  }
  return plans;
}

bool IsImageOf(const schema::Binary& binary, const uint8_t* image) {
  // The image has no length, so it must not be read past its first difference.
  const auto& code = *binary.code();
  if (std::mismatch(code.begin(), code.end(), image).first != code.end()) return false;
  return binary.kind() != BinaryKind::kPtx || image[code.size()] == 0;
}

void AddUses(const schema::Plan& plan, int kernel, std::vector<KernelImage::Use>& uses) {
  for (const schema::Launch* launch : *plan.launches()) {
    const schema::KernelCall* call = launch->call_as_KernelCall();
    if (call == nullptr || call->kernel() != kernel) continue;
    int parameter = 0;
    for (const schema::Argument* argument : *launch->arguments()) {
      const schema::Buffer* buffer = plan.buffers()->Get(argument->buffer());
      uses.push_back({parameter++, buffer->space(), argument->written(), argument->early()});
      BufferSize& size = uses.back().size;
      if (buffer->space() == Space::kArena) buffer->size()->UnPackTo(&size);
      if (buffer->space() == Space::kWeights)
        size.fixed = plan.weights()->Get(buffer->weight())->bytes();
    }
  }
}

uint64_t MostBytes(const KernelImage::Use& use, const Step& step) {
  // The plan does not say how many sequences these serve, so their allocations bound them.
  if (use.space != Space::kArena && use.space != Space::kWeights) return UINT64_MAX;
  const BufferSize& size = use.size;
  const int rows = RowBucket(RowCounts{step.token_count, step.output_count}[size.extent]);
  const uint64_t row_bytes = size.per_row * (size.per_context ? step.context : 1);
  return RoundUp(size.fixed + rows * row_bytes + step.output_count * size.per_sequence,
                 kBufferAlignment);
}

}  // namespace

std::vector<Window> KernelImage::WindowsOf(absl::Span<const CUdeviceptr> arguments) const {
  // Every kernel takes the step, to learn its count of rows.
  const int step_parameter = std::ranges::find(uses, Space::kStep, &Use::space)->parameter;
  const auto* step =
      reinterpret_cast<const Step*>(Translate(arguments[step_parameter], sizeof(Step)));
  std::vector<uint64_t> bytes(arguments.size());
  for (const Use& use : uses) {
    bytes.at(use.parameter) = std::max(bytes.at(use.parameter), MostBytes(use, *step));
  }
  std::vector<Window> windows(arguments.size());
  std::ranges::transform(arguments, bytes, windows.begin(), WindowAt);
  return windows;
}

std::optional<KernelImage> IdentifyImage(const void* image) {
  std::optional<KernelImage> found;
  // Several plans may hold the same binary, and use it on buffers of different sizes.
  for (const schema::Plan* plan : MappedPlans()) {
    if (plan->target() != Target::kCuda) continue;
    for (int index = 0; index < plan->kernels()->size(); ++index) {
      const schema::Kernel* kernel = plan->kernels()->Get(index);
      for (const schema::Binary* binary : *kernel->binaries()) {
        if (!IsImageOf(*binary, static_cast<const uint8_t*>(image))) continue;
        if (!found) {
          found = {kernel->name()->str(), kernel->source()->str(), kernel->threads(),
                   binary->kind() == BinaryKind::kPtx, binary->variant()};
        }
        AddUses(*plan, index, found->uses);
      }
    }
  }
  return found;
}

}  // namespace llmc::stand_in
