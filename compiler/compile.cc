#include "compiler/compile.h"

#include <future>
#include <utility>

#include "base/atomic_file.h"
#include "base/status.h"
#include "codegen/backends.h"
#include "codegen/lowering.h"
#include "compiler/plan_writer.h"
#include "compiler/weight_precision.h"
#include "ir/text.h"
#include "passes/pipeline.h"

namespace llmc {

absl::StatusOr<Compilation> Compilation::Lower(Model model, const CompileOptions& options) {
  Compilation compilation;
  ASSIGN_OR_RETURN(compilation.backend_,
                   MakeBackend(options.target, options.variants, options.tuning));
  if (options.weights || !options.keep_weights) {
    RETURN_IF_ERROR(SetWeightPrecision(options.weights, model.graph, model.weights));
  }
  compilation.weights_ = std::move(model.weights);

  Plan& plan = *compilation.plan_;
  plan.producer = "llmc " LLMC_VERSION;
  plan.target = options.target;
  plan.model = std::make_unique<ModelInfo>(std::move(model.info));
  plan.tokenizer = std::move(model.tokenizer);
  plan.imported_graph = ir::Print(model.graph);

  ASSIGN_OR_RETURN(const auto results, passes::RunPasses(model.graph, options.disabled_passes));
  for (const passes::PassResult& result : results) {
    plan.fusions.push_back({.name = std::string(result.name), .count = result.count});
  }
  plan.fused_graph = ir::Print(model.graph);

  RETURN_IF_ERROR(llmc::Lower(model.graph, *compilation.backend_, plan));
  return compilation;
}

absl::Status Compilation::Write(const std::string& path) {
  ASSIGN_OR_RETURN(const std::unique_ptr<AtomicFile> file, AtomicFile::Create(path));
  std::future<absl::Status> kernels =
      std::async(std::launch::async, [&] { return GenerateKernels(); });
  RETURN_IF_ERROR(WriteWeights(weights_, *plan_, *file));
  RETURN_IF_ERROR(kernels.get());
  RETURN_IF_ERROR(WriteHeader(*plan_, *file));
  return file->Commit();
}

}  // namespace llmc
