#include "compiler/plan_checker.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "compiler/plan_import.h"
#include "ir/region.h"
#include "ir/text.h"

namespace llmc {

double RelativeError(absl::Span<const float> actual, absl::Span<const float> expected) {
  double error = 0;
  double norm = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    if (actual[i] != expected[i]) error += std::pow(double{actual[i]} - expected[i], 2);
    if (std::isfinite(expected[i])) norm += std::pow(double{expected[i]}, 2);
  }
  return error == 0 ? 0 : std::sqrt(error / norm);
}

absl::StatusOr<std::unique_ptr<PlanChecker>> PlanChecker::Create(
    const std::shared_ptr<const PlanFile>& file, EngineOptions options,
    const Tolerances& tolerances) {
  ASSIGN_OR_RETURN(ir::Graph graph, ir::Parse(file->plan().fused_graph));
  options.reuse = ArenaReuse::kKeepAll;
  ASSIGN_OR_RETURN(std::unique_ptr<Engine> engine, Engine::Create(file, options));
  std::unique_ptr<PlanChecker> checker(
      new PlanChecker(std::move(engine), std::move(graph), WeightsOf(file)));
  checker->PlaceProbes(tolerances);
  return checker;
}

PlanChecker::PlanChecker(std::unique_ptr<Engine> engine, ir::Graph graph, ir::WeightTable weights)
    : engine_(std::move(engine)),
      graph_(std::move(graph)),
      weights_(std::move(weights)),
      evaluator_(graph_, weights_, engine_->memory().limits.context) {}

void PlanChecker::PlaceProbes(const Tolerances& tolerances) {
  absl::flat_hash_map<std::string, int> buffers;
  for (int index = 0; const Buffer& buffer : engine_->plan().buffers)
    buffers[buffer.name] = index++;

  // What reading a node adds to a region's tolerance. A cache's layout is the target's own, so the
  // reference keeps one of its own, and the error of writing it shows in its readers.
  std::vector<float> costs(graph_.size());
  for (ir::NodeId id = 0; id < graph_.size(); ++id) {
    const ir::Type& type = graph_[id].type;
    if (!ir::IsMatrix(type) || type.form == kF32Form) continue;
    costs[id] = type.form.coded() ? tolerances.eight_bit : tolerances.sixteen_bit;
  }
  for (const ir::Region& region : ir::Regions(graph_)) {
    float tolerance = tolerances.f32;
    for (ir::NodeId id = region.begin; id < region.end; ++id) {
      if (graph_[id].op == ir::Op::kLookup) continue;
      for (const ir::NodeId input : graph_[id].inputs)
        tolerance = std::max(tolerance, costs[input]);
    }
    for (const ir::NodeId output : region.outputs) {
      if (graph_[output].op == ir::Op::kCacheWrite) {
        costs[output] = std::max(tolerance, tolerances.sixteen_bit);
      } else {
        probes_[output] = {buffers.at(ir::Label(graph_, output)), tolerance};
      }
    }
  }
}

ir::StepInputs PlanChecker::Describe(absl::Span<const Chunk> chunks) const {
  ir::StepInputs step;
  for (const Chunk& chunk : chunks) {
    for (size_t i = 0; i < chunk.tokens.size(); ++i) {
      if (i + chunk.outputs >= chunk.tokens.size()) step.output_rows.push_back(step.tokens.size());
      step.tokens.push_back(chunk.tokens[i]);
      step.positions.push_back(engine_->length(chunk.sequence) + i);
      step.sequences.push_back(chunk.sequence);
    }
  }
  return step;
}

absl::Status PlanChecker::Compare(ir::NodeId id, const ir::StepInputs& step,
                                  std::vector<float>& values) {
  const Probe& probe = probes_.at(id);
  const std::vector<float> expected = values;
  RETURN_IF_ERROR(engine_->device().Read(probe.buffer, absl::MakeSpan(values)));

  const bool per_output = graph_[id].type.shape[0] == ir::kOutputs;
  const size_t rows = per_output ? step.output_rows.size() : step.tokens.size();
  const size_t width = values.size() / rows;
  for (size_t row = 0; row < rows; ++row) {
    const double error =
        RelativeError({&values[row * width], width}, {&expected[row * width], width});
    if (std::isnan(error) || error > probe.tolerance) {
      return absl::DataLossError(absl::StrFormat(
          "`%s` differs from the reference by %.3g%% in row %d of %d, where %.3g%% is allowed",
          ir::PrintNode(graph_, id), 100 * error, row, rows, 100 * probe.tolerance));
    }
    worst_error_ = std::max<float>(worst_error_, error);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<float>> PlanChecker::Run(absl::Span<const Chunk> chunks) {
  const ir::StepInputs step = Describe(chunks);
  absl::Status ran = engine_->Run(chunks).status();
  // Logits that are not finite have a cause, which the comparison finds.
  if (!ran.ok() && !absl::IsDataLoss(ran)) return ran;

  absl::Status status;
  std::vector<float> logits = evaluator_.Run(step, [&](ir::NodeId id, std::vector<float>& values) {
    if (status.ok() && probes_.contains(id) && !values.empty()) status = Compare(id, step, values);
  });
  RETURN_IF_ERROR(status);
  RETURN_IF_ERROR(ran);
  return logits;
}

}  // namespace llmc
