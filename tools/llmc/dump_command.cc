#include <memory>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "codegen/spirv/spirv_tools.h"
#include "ir/text.h"
#include "runtime/memory_fit.h"
#include "runtime/plan/plan_file.h"
#include "tools/llmc/commands.h"
#include "tools/llmc/dot.h"
#include "tools/llmc/input.h"
#include "tools/llmc/reports.h"
#include "tools/output.h"
#include "tools/usage_error.h"

namespace llmc {
namespace {

absl::StatusOr<std::string> KernelCode(const Plan& plan, std::string_view name) {
  for (const Kernel& kernel : plan.kernels) {
    if (kernel.name != name) continue;
    if (plan.target == Target::kCuda) return kernel.source;
    return DisassembleSpirv(kernel.binaries.front());
  }
  return Invalid("the plan has no kernel '", name, "'; --stage kernels lists them");
}

absl::StatusOr<std::string> GraphDump(const Plan& plan, bool fused, std::string_view format) {
  const std::string& text = fused ? plan.fused_graph : plan.imported_graph;
  if (format == "text") {
    std::string comments;
    for (const FusionCount& fusion : plan.fusions) {
      if (fused) absl::StrAppend(&comments, "# ", fusion.name, ": ", fusion.count, "\n");
    }
    return comments + text;
  }
  ASSIGN_OR_RETURN(const ir::Graph graph, ir::Parse(text));
  if (format == "dot") return ToDot(graph);
  return GraphJson(graph, fused ? plan.fusions : std::vector<FusionCount>());
}

absl::StatusOr<std::string> Dump(const Plan& plan, const DumpCommand& command) {
  if (command.kernel) return KernelCode(plan, *command.kernel);
  if (command.stage == "imported" || command.stage == "fused") {
    return GraphDump(plan, command.stage == "fused", command.format);
  }
  if (command.format == "dot")
    return UsageError("only the imported and fused stages have a dot form");
  const ReportFormat format = command.format == "json" ? ReportFormat::kJson : ReportFormat::kText;
  ASSIGN_OR_RETURN(const MemoryFit fit,
                   FitInMemory(plan, {.context = command.context}, UINT64_MAX));
  return command.stage == "memory" ? MemoryReport(plan, fit.memory, format)
                                   : KernelReport(plan, fit.memory, format);
}

absl::Status PrintDump(const Plan& plan, const DumpCommand& command) {
  ASSIGN_OR_RETURN(const std::string text, Dump(plan, command));
  return Print(text);
}

}  // namespace

absl::Status DumpCommand::Run() const {
  CompileFlags chosen = flags;
  if (IsPlan(model) && flags.target == "auto") {
    ASSIGN_OR_RETURN(const auto file, PlanFile::Open(model));
    // A plan shows what it holds, unless flags ask what compiling it again would give.
    if (flags == CompileFlags()) return PrintDump(file->plan(), *this);
    chosen.target = TargetName(file->plan().target);
  }
  ASSIGN_OR_RETURN(Compilation compilation, LowerInput(model, chosen));
  if (stage == "kernels" || kernel) {
    RETURN_IF_ERROR(compilation.GenerateKernels());
  }
  return PrintDump(compilation.plan(), *this);
}

}  // namespace llmc
