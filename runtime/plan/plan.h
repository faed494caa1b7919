// The in-memory types of plan.fbs, which documents them.
#pragma once

#include <string_view>

#include "runtime/plan/model_info.h"
#include "runtime/plan/task.h"
#include "schema/plan_generated.h"
#include "weights/layout.h"

namespace llmc {

using schema::BinaryKind;
using schema::Extent;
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
using FusionCount = schema::FusionCountT;
using Plan = schema::PlanT;

// The counts of a step's two extents, or bounds on them.
struct RowCounts {
  int tokens = 0;
  int outputs = 0;

  int operator[](Extent extent) const { return extent == Extent::kTokens ? tokens : outputs; }
  auto operator<=>(const RowCounts&) const = default;
};

inline bool IsScheduled(const Launch& launch, RowCounts rows) {
  return launch.min_rows <= rows[launch.extent] && rows[launch.extent] <= launch.max_rows;
}

inline WeightLayout LayoutOf(const Weight& weight) {
  return {weight.form, static_cast<WeightOrder>(weight.order), weight.rows, weight.columns};
}

// As the command line spells it.
constexpr std::string_view TargetName(Target target) {
  return target == Target::kCpu ? "cpu" : target == Target::kCuda ? "cuda" : "vulkan";
}

}  // namespace llmc
