#include "tools/llmc/reports.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "ir/region.h"
#include "ir/text.h"
#include "nlohmann/json.hpp"
#include "runtime/plan/step.h"

namespace llmc {
namespace {

using Json = nlohmann::ordered_json;

std::string Cell(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

std::string Table(const Json& objects) {
  std::vector<std::vector<std::string>> rows(1);
  for (const auto& item : objects.front().items()) rows[0].push_back(item.key());
  for (const Json& object : objects) {
    std::vector<std::string>& row = rows.emplace_back();
    for (const Json& value : object) row.push_back(Cell(value));
  }
  std::vector<int> widths(rows[0].size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max<int>(widths[i], row[i].size());
  }
  std::string table;
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i)
      absl::StrAppendFormat(&table, "  %-*s", widths[i], row[i]);
    absl::StripTrailingAsciiWhitespace(&table);
    table += '\n';
  }
  return table;
}

std::string Render(const Json& report, ReportFormat format) {
  if (format == ReportFormat::kJson) return report.dump(2) + "\n";
  std::string text;
  for (const auto& [key, value] : report.items()) {
    if (!value.is_array()) {
      absl::StrAppend(&text, key, ": ", Cell(value), "\n");
    } else if (!value.empty()) {
      absl::StrAppend(&text, "\n", key, ":\n", Table(value));
    }
  }
  return text;
}

Json NodeJson(const ir::Graph& graph, ir::NodeId id) {
  const ir::Node& node = graph[id];
  const ir::OpInfo& info = ir::Info(node.op);
  Json json = {{"id", ir::Label(graph, id)}, {"op", info.name}, {"inputs", Json::array()}};
  for (const ir::NodeId input : node.inputs) json["inputs"].push_back(ir::Label(graph, input));
  if (!info.attribute.empty()) json[info.attribute] = node.attribute;
  json["type"] = ir::ToString(node.type);
  return json;
}

Json KernelJson(const Kernel& kernel, Target target) {
  Json json = {
      {"name", kernel.name}, {"threads", kernel.threads}, {"shared_bytes", kernel.shared_bytes}};
  if (target == Target::kCuda) {
    json["registers"] = std::ranges::max(kernel.binaries, {}, &Binary::registers).registers;
    json["spill_bytes"] = std::ranges::max(kernel.binaries, {}, &Binary::spill_bytes).spill_bytes;
  }
  return json;
}

std::string CallName(const Plan& plan, const Call& call) {
  if (const KernelCall* kernel = call.AsKernelCall()) return plan.kernels[kernel->kernel].name;
  if (const CpuCall* cpu = call.AsCpuCall()) return schema::EnumNameTask(cpu->task.type);
  return "cublasLtMatmul";
}

// The size of the activations that a launch reads and writes, for one token.
uint64_t ActivationBytes(const Plan& plan, const Launch& launch, int context) {
  uint64_t bytes = 0;
  for (const Argument& argument : launch.arguments) {
    const Buffer& buffer = plan.buffers[argument.buffer];
    if (buffer.space != Space::kArena) continue;
    bytes += buffer.size->per_row * (buffer.size->per_context ? context : 1);
  }
  return bytes;
}

}  // namespace

std::string GraphJson(const ir::Graph& graph, absl::Span<const FusionCount> fusions) {
  Json json;
  for (const FusionCount& fusion : fusions) json["fusions"][fusion.name] = fusion.count;
  for (ir::NodeId id = 0; id < graph.size(); ++id) json["nodes"].push_back(NodeJson(graph, id));
  for (const ir::Region& region : ir::Regions(graph)) {
    Json nodes;
    for (ir::NodeId id = region.begin; id < region.end; ++id) nodes.push_back(ir::Label(graph, id));
    json["regions"].push_back({{"kind", ir::RegionKindName(region.kind)}, {"nodes", nodes}});
  }
  json["output"] = ir::Label(graph, graph.output);
  return Render(json, ReportFormat::kJson);
}

std::string MemoryReport(const Plan& plan, const MemoryLayout& memory, ReportFormat format) {
  Json report = {{"target", TargetName(plan.target)},
                 {"context", memory.limits.context},
                 {"step_tokens", memory.limits.rows.tokens},
                 {"weight_bytes", memory.weight_bytes},
                 {"arena_bytes", memory.arena_bytes},
                 {"peak_live_bytes", memory.peak_live_bytes},
                 {"state_bytes", memory.state_bytes},
                 {"state_bytes_per_token", StateBytesPerToken(plan)}};
  for (size_t index = 0; index < plan.buffers.size(); ++index) {
    const Buffer& buffer = plan.buffers[index];
    const Placement& place = memory.buffers[index];
    if (buffer.space != Space::kArena || place.bytes == 0) continue;
    report["buffers"].push_back({{"name", buffer.name},
                                 {"offset", place.offset},
                                 {"bytes", place.bytes},
                                 {"first_use", buffer.first_use},
                                 {"last_use", buffer.last_use}});
  }
  for (const Weight& weight : plan.weights) {
    report["weights"].push_back({{"name", weight.name},
                                 {"form", FormName(weight.form)},
                                 {"rows", weight.rows},
                                 {"columns", weight.columns},
                                 {"bytes", weight.bytes}});
  }
  return Render(report, format);
}

std::string KernelReport(const Plan& plan, const MemoryLayout& memory, ReportFormat format) {
  int decode_launches = 0;
  int prefill_launches = 0;
  uint64_t decode_activation_bytes = 0;
  Json launches;
  for (const Launch& launch : plan.launches) {
    if (IsScheduled(launch, {{1, 1}, Condition::kDeepRuns})) {
      ++decode_launches;
      decode_activation_bytes += ActivationBytes(plan, launch, memory.limits.context);
    }
    prefill_launches += IsScheduled(launch, {{kMaxStepTokens, 1}, Condition::kLongRuns});
    launches.push_back({{"index", launches.size()},
                        {"region", launch.name},
                        {"call", CallName(plan, launch.call)},
                        {"extent", launch.extent == Extent::kTokens ? "T" : "R"},
                        {"min_rows", launch.min_rows},
                        {"max_rows", launch.max_rows}});
  }
  Json kernels = Json::array();
  for (const Kernel& kernel : plan.kernels) kernels.push_back(KernelJson(kernel, plan.target));
  return Render({{"target", TargetName(plan.target)},
                 {"decode_launches", decode_launches},
                 {"decode_activation_bytes", decode_activation_bytes},
                 {"prefill_launches", prefill_launches},
                 {"kernels", kernels},
                 {"launches", launches}},
                format);
}

}  // namespace llmc
