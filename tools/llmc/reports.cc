#include "tools/llmc/reports.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "ir/region.h"
#include "ir/text.h"
#include "nlohmann/json.hpp"
#include "runtime/plan/step.h"
#include "runtime/plan/step_shape.h"
#include "tools/call_name.h"
#include "tools/table.h"

namespace llmc {
namespace {

using Json = nlohmann::ordered_json;

std::string Cell(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

std::string Table(const Json& objects) {
  std::vector<TableRow> rows(1);
  for (const auto& item : objects.front().items()) rows[0].push_back(item.key());
  for (const Json& object : objects) {
    TableRow& row = rows.emplace_back();
    for (const Json& value : object) row.push_back(Cell(value));
  }
  return FormatTable(rows);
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

int SpillBytes(const Kernel& kernel) {
  return std::ranges::max(kernel.binaries, {}, &Binary::spill_bytes).spill_bytes;
}

Json KernelJson(const Kernel& kernel, Target target) {
  Json json = {
      {"name", kernel.name}, {"threads", kernel.threads}, {"shared_bytes", kernel.shared_bytes}};
  if (target == Target::kCuda) {
    json["registers"] = std::ranges::max(kernel.binaries, {}, &Binary::registers).registers;
    json["spill_bytes"] = SpillBytes(kernel);
  }
  return json;
}

// Adds the steps that a Launch or a Choice is for.
Json WithSteps(Json json, const auto& range) {
  std::vector<std::string_view> conditions;
  for (const Condition condition : schema::EnumValuesCondition()) {
    if (Holds(condition, range.conditions)) {
      conditions.push_back(absl::StripPrefix(schema::EnumNameCondition(condition), "k"));
    }
  }
  json.update({{"extent", range.extent == Extent::kTokens ? "T" : "R"},
               {"min_rows", range.min_rows},
               {"max_rows", range.max_rows},
               {"conditions", absl::StrJoin(conditions, ",")}});
  return json;
}

Json ChoiceJson(const Choice& choice) {
  return WithSteps({{"task", choice.task},
                    {"knob", choice.knob},
                    {"value", choice.value},
                    {"values", choice.values}},
                   choice);
}

Json LaunchJson(const Plan& plan, size_t index) {
  const Launch& launch = plan.launches[index];
  return WithSteps(
      {{"index", index}, {"region", launch.name}, {"call", CallName(plan, launch.call)}}, launch);
}

// On Vulkan, that of a device with no cooperative matrices.
std::vector<const Launch*> LaunchesOf(const Plan& plan, StepShape shape) {
  shape.conditions |= Condition::kNoMatrices;
  std::vector<const Launch*> schedule;
  for (const int index : ScheduleOf(plan, shape)) schedule.push_back(&plan.launches[index]);
  return schedule;
}

// From one layer's first write to its cache up to the next layer's. Null with fewer than two.
Json LaunchesPerLayer(const Plan& plan, const std::vector<const Launch*>& schedule) {
  const auto writes_cache = [&](const Argument& argument) {
    return argument.written && plan.buffers[argument.buffer].space == Space::kState;
  };
  std::vector<int> starts;
  bool was_writing = false;
  for (int index = 0; index < schedule.size(); ++index) {
    const bool writes = std::ranges::any_of(schedule[index]->arguments, writes_cache);
    if (writes && !was_writing) starts.push_back(index);
    was_writing = writes;
  }
  return starts.size() < 2 ? Json() : Json(starts[1] - starts[0]);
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
  const std::vector<const Launch*> decode = LaunchesOf(plan, {{1, 1}, Condition::kShortRuns});
  const std::vector<const Launch*> deep = LaunchesOf(plan, {{1, 1}, Condition::kDeepRuns});
  const StepShape prefill{{kMaxStepTokens, 1}, Condition::kLongRuns};
  uint64_t activation_bytes = 0;
  for (const Launch* launch : decode) {
    activation_bytes += ActivationBytes(plan, *launch, memory.limits.context);
  }
  Json report = {{"target", TargetName(plan.target)},
                 {"decode_launches", decode.size()},
                 {"decode_launches_per_layer", LaunchesPerLayer(plan, decode)},
                 {"deep_decode_launches", deep.size()},
                 {"deep_decode_launches_per_layer", LaunchesPerLayer(plan, deep)},
                 {"decode_activation_bytes", activation_bytes},
                 {"prefill_launches", LaunchesOf(plan, prefill).size()}};
  if (plan.target == Target::kCuda) {
    report["spilling_kernels"] = std::ranges::count_if(plan.kernels, SpillBytes);
  }
  for (const char* list : {"kernels", "choices", "launches"}) report[list] = Json::array();
  for (const Kernel& kernel : plan.kernels) {
    report["kernels"].push_back(KernelJson(kernel, plan.target));
  }
  for (const Choice& choice : plan.choices) report["choices"].push_back(ChoiceJson(choice));
  for (size_t index = 0; index < plan.launches.size(); ++index) {
    report["launches"].push_back(LaunchJson(plan, index));
  }
  return Render(report, format);
}

}  // namespace llmc
