// The in-memory types of plan.fbs, which documents them.
#pragma once

#include <string_view>

#include "runtime/plan/model_info.h"
#include "runtime/plan/task.h"
#include "schema/plan_generated.h"
#include "weights/layout.h"

namespace llmc {

using schema::BinaryKind;
using schema::Condition;
using schema::Extent;
using schema::GemmEpilogue;
using schema::Space;
using schema::Target;

using BufferSize = schema::BufferSizeT;
using Buffer = schema::BufferT;
using Weight = schema::WeightT;
using Binary = schema::BinaryT;
using Kernel = schema::KernelT;
using KernelCall = schema::KernelCallT;
using GemmCall = schema::GemmCallT;
using CpuCall = schema::CpuCallT;
using Call = schema::CallUnion;
using Argument = schema::ArgumentT;
using Launch = schema::LaunchT;
using Choice = schema::ChoiceT;
using FusionCount = schema::FusionCountT;
using Plan = schema::PlanT;

// The counts of a step's two extents, or bounds on them.
struct RowCounts {
  int tokens = 0;
  int outputs = 0;

  int operator[](Extent extent) const { return extent == Extent::kTokens ? tokens : outputs; }
  auto operator<=>(const RowCounts&) const = default;
};

// All that decides a step's schedule.
struct StepShape {
  RowCounts rows;
  Condition conditions = Condition::NONE;

  auto operator<=>(const StepShape&) const = default;
};

inline bool Holds(Condition wanted, Condition given) { return (wanted & given) == wanted; }

inline bool IsScheduled(const Launch& launch, const StepShape& shape) {
  const int rows = shape.rows[launch.extent];
  return launch.min_rows <= rows && rows <= launch.max_rows &&
         Holds(launch.conditions, shape.conditions);
}

inline WeightLayout LayoutOf(const Weight& weight) {
  return {weight.form, static_cast<WeightOrder>(weight.order), weight.rows, weight.columns};
}

// As the command line spells it.
constexpr std::string_view TargetName(Target target) {
  return target == Target::kCpu ? "cpu" : target == Target::kCuda ? "cuda" : "vulkan";
}

}  // namespace llmc
