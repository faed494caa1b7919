#include "tests/runtime/cuda/on_stand_in.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "absl/log/check.h"
#include "base/status.h"
#include "codegen/cuda/nvrtc.h"
#include "codegen/plan_builder.h"
#include "compiler/plan_writer.h"
#include "runtime/cuda/cuda_device.h"
#include "tests/support/files.h"

namespace llmc {

void OnStandIn::TearDown() {
  device_.reset();
  EXPECT_EQ(Counters().live_objects, 0);
  for (const char* variable : variables_) unsetenv(variable);
}

void OnStandIn::Set(const char* variable, int value) {
  setenv(variable, std::to_string(value).c_str(), /*overwrite=*/1);
  variables_.push_back(variable);
}

stand_in::Counters OnStandIn::Counters() {
  // Once it is loaded, the stand-in is what its name means to this process.
  decltype(&stand_in::ReadStandInCounters) read = nullptr;
  CHECK_OK(SharedLibrary::Open(LLMC_STAND_IN).value().Bind("ReadStandInCounters", read));
  return read();
}

absl::Status OnStandIn::PlanKernel(const std::string& body, int architecture) {
  plan_ = Plan{};
  plan_.target = Target::kCuda;
  plan_.model = std::make_unique<ModelInfo>();
  plan_.model->vocabulary_size = kWidth;

  Kernel& kernel = plan_.kernels.emplace_back();
  kernel.name = "planted";
  kernel.threads = kWidth;
  kernel.source = absl::StrCat(
      "extern \"C\" __global__ void planted(const u32* step, u32* logits, u32* state) {\n", body,
      "\n}\n");
  ASSIGN_OR_RETURN(const Nvrtc nvrtc, Nvrtc::Load());
  ASSIGN_OR_RETURN(const CompiledKernel compiled, nvrtc.Compile(kernel.source, architecture));
  kernel.binaries = {compiled.ptx, compiled.cubin};

  PlanBuilder builder(plan_);
  const int step = builder.AddBuffer("step", Space::kStep, {});
  plan_.logits = builder.AddBuffer("logits", Space::kArena, {.per_row = kWidth * sizeof(float)});
  const int state = builder.AddBuffer("state", Space::kState, {.fixed = kWidth * sizeof(float)});
  Launch launch{.name = kernel.name, .min_rows = 1, .max_rows = kMaxStepTokens};
  for (const int buffer : {step, plan_.logits, state}) {
    launch.arguments.push_back({.buffer = buffer, .written = buffer != step});
  }
  launch.call.Set(KernelCall{.blocks = 1, .rows_per_block = 1});
  builder.AddLaunch(std::move(launch));
  return absl::OkStatus();
}

absl::Status OnStandIn::Load(std::optional<bool> dependent_launch) {
  const ScratchDirectory directory;
  ASSIGN_OR_RETURN(const auto output, AtomicFile::Create(directory / "plan.bin"));
  RETURN_IF_ERROR(WriteHeader(plan_, *output));
  RETURN_IF_ERROR(output->Commit());
  ASSIGN_OR_RETURN(const auto file, PlanFile::Open(directory / "plan.bin"));
  device_.reset();
  ASSIGN_OR_RETURN(device_, OpenCudaDevice(0, dependent_launch));
  return device_->Load(file,
                       PlaceBuffers(plan_, {.rows = {kMaxRows, kMaxRows}, .context = kPageTokens}));
}

absl::StatusOr<std::vector<float>> OnStandIn::Run(const std::vector<int32_t>& tokens) {
  struct {
    Step step;
    int32_t page_table[1];
  } buffer{};
  buffer.step.token_count = buffer.step.output_count = tokens.size();
  std::ranges::copy(tokens, buffer.step.tokens);
  std::ranges::fill(buffer.step.run_ends, buffer.step.token_count);
  ASSIGN_OR_RETURN(const absl::Span<const float> logits, device_->Run(buffer.step));
  return std::vector(logits.begin(), logits.end());
}

}  // namespace llmc
