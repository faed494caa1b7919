// The compiler from end to end: a model in, a plan out.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "codegen/backend.h"
#include "codegen/tuning.h"
#include "frontend/model.h"
#include "runtime/plan/plan.h"

namespace llmc {

struct CompileOptions {
  Target target = Target::kCpu;
  std::vector<int> variants;          // See MakeBackend.
  std::optional<WeightForm> weights;  // See SetWeightPrecision.
  std::vector<std::string> disabled_passes;
  Tuning tuning;
  // With no `weights`, stores even f32 matrices as they are.
  bool keep_weights = false;
};

class Compilation {
 public:
  // Runs the passes and the lowering, which are quick. The plan then lacks only its kernels.
  static absl::StatusOr<Compilation> Lower(Model model, const CompileOptions& options);

  const Plan& plan() const { return *plan_; }

  // Call one of these, once. Write generates the kernels while it packs the weights, and replaces
  // the file at `path` only when it has succeeded.
  absl::Status GenerateKernels() { return backend_->Finish(*plan_); }
  absl::Status Write(const std::string& path);

 private:
  std::unique_ptr<Plan> plan_ = std::make_unique<Plan>();
  ir::WeightTable weights_;
  std::unique_ptr<Backend> backend_;
};

}  // namespace llmc
