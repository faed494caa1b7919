#include <cstdio>
#include <set>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "base/byte_count.h"
#include "base/status.h"
#include "frontend/formats.h"
#include "runtime/plan/placement.h"
#include "tools/llmc/commands.h"
#include "tools/llmc/input.h"
#include "tools/output.h"

namespace llmc {
namespace {

std::string MatrixForms(const Plan& plan) {
  std::set<std::string> names;
  for (const Weight& weight : plan.weights) {
    if (LayoutOf(weight).order != WeightOrder::kVector) names.insert(FormatNameOf(weight.form));
  }
  return absl::StrJoin(names, ", ");
}

}  // namespace

absl::Status CompileCommand::Run() const {
  const absl::Time start = absl::Now();
  RETURN_IF_ERROR(CheckOutputPath(output, {model, flags.tuning.value_or("")}));
  ASSIGN_OR_RETURN(Compilation compilation, LowerInput(model, flags));
  RETURN_IF_ERROR(compilation.Write(output));
  const Plan& plan = compilation.plan();
  absl::FPrintF(stderr, "Wrote %s for %s in %.1f s: %s, %s of weights (%s)\n", output,
                TargetName(plan.target), absl::ToDoubleSeconds(absl::Now() - start),
                plan.model->family, FormatBytes(WeightBytes(plan)), MatrixForms(plan));
  return absl::OkStatus();
}

}  // namespace llmc
