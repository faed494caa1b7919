// What `llmc dump` says about a plan.
#pragma once

#include <string>

#include "absl/types/span.h"
#include "ir/graph.h"
#include "runtime/plan/placement.h"

namespace llmc {

// Text has the same keys as JSON, with each list as a table.
enum class ReportFormat : uint8_t { kText, kJson };

std::string GraphJson(const ir::Graph& graph, absl::Span<const FusionCount> fusions);
std::string MemoryReport(const Plan& plan, const MemoryLayout& memory, ReportFormat format);
std::string KernelReport(const Plan& plan, const MemoryLayout& memory, ReportFormat format);

}  // namespace llmc
