#include "codegen/plan_builder.h"

#include <algorithm>
#include <limits>
#include <memory>
#include <utility>

#include "runtime/plan/placement.h"

namespace llmc {

int PlanBuilder::AddBuffer(std::string name, Space space, const BufferSize& size) {
  Buffer& buffer = plan_.buffers.emplace_back();
  buffer.name = std::move(name);
  buffer.space = space;
  buffer.size = std::make_unique<BufferSize>(size);
  buffer.first_use = std::numeric_limits<int>::max();
  return static_cast<int>(plan_.buffers.size()) - 1;
}

int PlanBuilder::AddWeight(const std::string& name, const WeightLayout& layout) {
  const int buffer = AddBuffer(name, Space::kWeights, {});
  plan_.buffers[buffer].weight = static_cast<int>(plan_.weights.size());
  plan_.weights.push_back({.name = name,
                           .form = layout.form,
                           .order = static_cast<uint8_t>(layout.order),
                           .rows = layout.rows,
                           .columns = layout.columns,
                           .offset = WeightBytes(plan_),
                           .bytes = static_cast<uint64_t>(layout.total_bytes())});
  return buffer;
}

void PlanBuilder::AddLaunch(Launch launch) {
  const int index = static_cast<int>(plan_.launches.size());
  for (const Argument& argument : launch.arguments) {
    Buffer& buffer = plan_.buffers[argument.buffer];
    buffer.first_use = std::min(buffer.first_use, index);
    buffer.last_use = index;
  }
  plan_.launches.push_back(std::move(launch));
}

void PlanBuilder::AddChoice(const Choice& choice) {
  if (std::ranges::count(plan_.choices, choice) == 0) plan_.choices.push_back(choice);
}

}  // namespace llmc
