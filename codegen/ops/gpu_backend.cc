#include "codegen/ops/gpu_backend.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/log/check.h"
#include "base/arithmetic.h"
#include "base/status.h"
#include "codegen/kernel/builder.h"
#include "codegen/kernel/control.h"
#include "codegen/kernel/dependency_wait.h"
#include "codegen/ops/lowering.h"
#include "codegen/ops/segments.h"
#include "codegen/ops/step_reader.h"

namespace llmc::simt {
namespace {

constexpr int kMaxBlocks = 1 << 20;

// The distinct kernels of a plan.
class KernelTable {
 public:
  int Add(KernelVariants variants, const std::string& name) {
    const size_t index = absl::c_find(kernels_, variants) - kernels_.begin();
    if (index == kernels_.size()) {
      kernels_.push_back(std::move(variants));
      names_.push_back(absl::StrCat(name, "_", index));
    }
    return static_cast<int>(index);
  }

  std::vector<KernelVariants> TakeNamed() {
    for (size_t index = 0; index < kernels_.size(); ++index) {
      for (Function& variant : kernels_[index]) variant.name = names_[index];
    }
    return std::move(kernels_);
  }

 private:
  std::vector<KernelVariants> kernels_;  // Nameless, so that equal code compares equal.
  std::vector<std::string> names_;
};

// The launches of a task, with operands in the place of buffers, so that equal tasks share them.
// Scratch takes the operands after the task's own.
class Recipe final : public Lowering {
 public:
  Recipe(const BoundTask& bound, const GpuCapabilities& capabilities, const Tuning& tuning,
         KernelTable& kernels)
      : bound_(bound), capabilities_(capabilities), tuning_(tuning), kernels_(kernels) {
    LowerAnyOf<MatmulTask, NormTask, MapTask, LookupTask, SelectRowsTask, RotationTask,
               AttentionTask, ScoresTask, SoftmaxTask, MixTask, SampleTask>();
  }

  bool Serves(const BoundTask& other) const {
    return other.extent == bound_.extent && other.task == bound_.task &&
           other.arguments.size() == bound_.arguments.size();
  }

  absl::Status Apply(const BoundTask& bound, PlanBuilder& builder) const {
    std::vector<Argument> operands = bound.arguments;
    for (const auto& [name, size] : scratch_) {
      operands.push_back(
          {.buffer = builder.AddBuffer(absl::StrCat(bound.name, ": ", name), Space::kArena, size)});
    }
    for (Launch launch : launches_) {
      if (launch.arguments.size() > kMaxParameters) {
        return Unsupported("cannot compile ", bound.name, ": its kernel needs ",
                           launch.arguments.size(), " buffers, and may have ", kMaxParameters);
      }
      launch.name = bound.name;
      launch.task = task_name_;
      for (Argument& argument : launch.arguments) {
        argument.buffer = operands[argument.buffer].buffer;
      }
      builder.AddLaunch(std::move(launch));
    }
    for (const Choice& choice : choices_) builder.AddChoice(choice);
    return absl::OkStatus();
  }

  const GpuCapabilities& capabilities() const override { return capabilities_; }

  void NameTask(std::string name) override {
    task_name_ = bound_.extent == Extent::kTokens ? std::move(name) : name + " for logits";
  }

  int Choose(const std::string& knob, StepRange range, std::vector<int> values) override {
    int value = tuning_.Find(task_name_, knob).value_or(values[0]);
    if (!absl::c_contains(values, value)) value = values[0];
    if (values.size() > 1) {
      choices_.push_back({.task = task_name_,
                          .knob = knob,
                          .value = value,
                          .values = std::move(values),
                          .extent = bound_.extent,
                          .min_rows = range.min,
                          .max_rows = range.max,
                          .conditions = range.conditions});
    }
    return value;
  }

  int AddScratch(std::string name, uint64_t fixed_bytes, uint64_t bytes_per_row) override {
    scratch_.emplace_back(
        std::move(name),
        BufferSize{.fixed = fixed_bytes, .per_row = bytes_per_row, .extent = bound_.extent});
    return static_cast<int>(bound_.arguments.size() + scratch_.size()) - 1;
  }

  void AddKernel(const KernelSpec& spec, absl::FunctionRef<void(Rows)> body) override {
    KernelVariants variants;
    std::vector<int> operands;
    const std::vector<int> widths =
        spec.unit ? std::vector{spec.unit->subgroup_width} : capabilities_.subgroup_widths;
    const int shared_bytes = spec.unit ? spec.unit->shared_bytes : capabilities_.shared_bytes;
    for (const int width : widths) {
      BuiltKernel built = Build(spec, width, body);
      CHECK(variants.empty() || built.operands == operands) << spec.name;
      CHECK_LE(built.function.shared_bytes(), shared_bytes) << spec.name;
      operands = std::move(built.operands);
      variants.push_back(std::move(built.function));
    }
    std::vector<bool> early(operands.size());
    if (capabilities_.overlaps_launches) {
      const int step = absl::c_find(operands, kStepOperand) - operands.begin();
      for (Function& variant : variants) early = PlaceDependencyWait(variant, step);
    }
    Launch& launch = NewLaunch(spec.range);
    for (size_t i = 0; i < operands.size(); ++i) {
      launch.arguments.push_back({.buffer = operands[i],
                                  .written = variants[0].parameters[i] == Access::kWrite,
                                  .early = early[i]});
    }
    launch.call.Set(KernelCall{.kernel = kernels_.Add(std::move(variants), spec.name),
                               .blocks = spec.blocks,
                               .rows_per_block = spec.rows_per_block});
  }

  void AddGemm(StepRange range, const GemmCall& call, const std::vector<int>& operands) override {
    constexpr size_t kOutput = 2;
    Launch& launch = NewLaunch(range);
    for (size_t i = 0; i < operands.size(); ++i) {
      launch.arguments.push_back({.buffer = operands[i], .written = i == kOutput});
    }
    launch.call.Set(GemmCall(call));
  }

 private:
  template <typename... Kinds>
  void LowerAnyOf() {
    ((bound_.task.type == schema::TaskUnionTraits<Kinds>::enum_value
          ? Lower(*static_cast<const Kinds*>(bound_.task.value), *this)
          : void()),
     ...);
  }

  BuiltKernel Build(KernelSpec spec, int width, absl::FunctionRef<void(Rows)> body) const {
    if (spec.any_grid) {
      spec.blocks = kMaxBlocks;
      spec.range = {};
    }
    const Geometry geometry{.threads = spec.threads,
                            .subgroup_width = width,
                            .blocks = spec.blocks,
                            .row_blocks = CeilDiv(spec.range.max, spec.rows_per_block)};
    return Builder::Build(geometry, [&] {
      const Rows rows{.first = RowBlock() * spec.rows_per_block,
                      .count = RowCount(bound_.extent).Within(spec.range.min, spec.range.max)};
      If(rows.first < rows.count, [&] { body(rows); });
    });
  }

  Launch& NewLaunch(StepRange range) {
    return launches_.emplace_back(Launch{.extent = bound_.extent,
                                         .min_rows = range.min,
                                         .max_rows = range.max,
                                         .conditions = range.conditions});
  }

  BoundTask bound_;
  const GpuCapabilities& capabilities_;
  const Tuning& tuning_;
  KernelTable& kernels_;
  std::string task_name_;
  std::vector<Choice> choices_;
  std::vector<std::pair<std::string, BufferSize>> scratch_;
  std::vector<Launch> launches_;
};

// Kernels count a matrix's words in 32 bits.
absl::Status CheckMatrixSizes(const Task& task) {
  constexpr int kMaxGibibytes = 8;
  std::vector<Matrix> matrices;
  if (const MatmulTask* matmul = task.AsMatmulTask()) matrices = MatricesOf(*matmul);
  if (const LookupTask* lookup = task.AsLookupTask()) matrices = {*lookup->matrix};
  for (const Matrix& matrix : matrices) {
    const WeightLayout layout(matrix.form, WeightOrder::kRuns, matrix.rows, matrix.columns);
    if (layout.total_bytes() <= int64_t{kMaxGibibytes} << 30) continue;
    return Unsupported("a GPU takes matrices of up to ", kMaxGibibytes,
                       " GiB; use narrower --weights, or --target cpu");
  }
  return absl::OkStatus();
}

class GpuBackend final : public Backend {
 public:
  GpuBackend(std::unique_ptr<GpuTarget> target, Tuning tuning)
      : target_(std::move(target)),
        capabilities_(target_->capabilities()),
        tuning_(std::move(tuning)) {}

  WeightOrder matrix_order() const override { return WeightOrder::kRuns; }

  absl::Status Lower(const BoundTask& task, PlanBuilder& builder) override {
    RETURN_IF_ERROR(CheckMatrixSizes(task.task));
    for (const Recipe& recipe : recipes_) {
      if (recipe.Serves(task)) return recipe.Apply(task, builder);
    }
    return recipes_.emplace_back(task, capabilities_, tuning_, kernels_).Apply(task, builder);
  }

  absl::Status Finish(Plan& plan) override { return target_->Compile(kernels_.TakeNamed(), plan); }

 private:
  std::unique_ptr<GpuTarget> target_;
  GpuCapabilities capabilities_;
  Tuning tuning_;
  KernelTable kernels_;
  std::vector<Recipe> recipes_;
};

}  // namespace
}  // namespace llmc::simt

std::unique_ptr<llmc::Backend> llmc::MakeGpuBackend(std::unique_ptr<GpuTarget> target,
                                                    const Tuning& tuning) {
  return std::make_unique<simt::GpuBackend>(std::move(target), tuning);
}
