#include "compiler/plan_import.h"

#include "base/status.h"
#include "ir/text.h"
#include "passes/passes.h"
#include "weights/packing.h"

namespace llmc {

ir::WeightTable WeightsOf(const std::shared_ptr<const PlanFile>& file) {
  ir::WeightTable tensors;
  for (const Weight& weight : file->plan().weights) {
    const auto read_row = [file, layout = LayoutOf(weight), offset = weight.offset](
                              int64_t row, UnpackedRow& out) {
      UnpackRow(layout, &file->weights()[offset], row, out);
    };
    tensors[weight.name] = {weight.form, weight.rows, weight.columns, read_row};
  }
  return tensors;
}

absl::StatusOr<Model> ImportPlan(const std::shared_ptr<const PlanFile>& file) {
  // A new plan would give damaged weights fresh checksums.
  RETURN_IF_ERROR(file->CheckWeights());
  const Plan& plan = file->plan();
  Model model{.info = *plan.model, .weights = WeightsOf(file)};
  if (plan.tokenizer) model.tokenizer = std::make_unique<schema::TokenizerT>(*plan.tokenizer);
  ASSIGN_OR_RETURN(model.graph, ir::Parse(plan.imported_graph));
  // The plan does not hold the weights of dead nodes.
  passes::RemoveDeadCode(model.graph);
  return model;
}

}  // namespace llmc
