#include "compiler/tuner/device_trials.h"

#include <unistd.h>

#include <algorithm>
#include <random>
#include <utility>

#include "absl/log/check.h"
#include "absl/memory/memory.h"
#include "base/status.h"
#include "compiler/plan_checker.h"
#include "compiler/plan_writer.h"
#include "ir/text.h"
#include "runtime/plan/step_shape.h"

namespace llmc {
namespace {

constexpr int kShallow = 128;
constexpr int kDeep = 2048;
constexpr int kShallowRows[] = {1, 2, 4, 8, 16, 32, 64, 96, 128, 192, 256, 384, 512};
constexpr int kDeepRows[] = {1, 4, kMaxShortRun};
// A longer step is a prompt, which asks for one row of logits.
constexpr int kMostOutputs = 64;

// Either of two plans may be this far from the truth, but their rounding to int8 is mostly alike.
double ToleranceFor(const Plan& plan) {
  const bool coded =
      std::ranges::any_of(plan.weights, [](const Weight& weight) { return weight.form.coded(); });
  return coded ? Tolerances().eight_bit : 2 * Tolerances().sixteen_bit;
}

Timing Summarize(std::vector<double> seconds) {
  std::ranges::sort(seconds);
  const size_t quarter = seconds.size() / 4;
  const double median = seconds[seconds.size() / 2];
  return {median, (seconds.rbegin()[quarter] - seconds[quarter]) / median};
}

// A plan file with a hole in the place of its weights.
absl::StatusOr<std::shared_ptr<const PlanFile>> MapHeader(const Plan& plan,
                                                          const std::string& path) {
  ASSIGN_OR_RETURN(const std::unique_ptr<AtomicFile> file, AtomicFile::Create(path));
  RETURN_IF_ERROR(WriteHeader(plan, *file));
  RETURN_IF_ERROR(file->Commit());
  return OpenAndUnlink(path);
}

}  // namespace

absl::StatusOr<std::shared_ptr<const PlanFile>> OpenAndUnlink(const std::string& path) {
  absl::StatusOr<std::shared_ptr<const PlanFile>> file = PlanFile::Open(path);
  unlink(path.c_str());
  return file;
}

absl::StatusOr<std::unique_ptr<DeviceTrials>> DeviceTrials::Create(
    std::shared_ptr<const PlanFile> untuned, CompileOptions compile, TrialOptions options) {
  compile.weights = std::nullopt;
  compile.keep_weights = true;
  const ModelInfo& model = *untuned->plan().model;
  if (options.context == 0) options.context = model.context_length;
  if (model.context_is_fixed) options.context = std::min(options.context, model.context_length);
  options.context = std::min(options.context, kDeep + kMaxShortRun);
  auto trials = absl::WrapUnique(
      new DeviceTrials(std::move(untuned), std::move(compile), std::move(options)));
  RETURN_IF_ERROR(trials->RecordExpectedResults());
  return trials;
}

DeviceTrials::DeviceTrials(std::shared_ptr<const PlanFile> untuned, CompileOptions compile,
                           TrialOptions options)
    : untuned_(std::move(untuned)),
      compile_(std::move(compile)),
      options_(std::move(options)),
      tokens_(options_.context) {
  const int shallow = std::min(kShallow, options_.context / 4);
  for (const int rows : kShallowRows) {
    if (shallow + rows > options_.context) break;
    probes_.push_back({shallow, {rows, rows <= kMostOutputs ? rows : 1}});
  }
  if (const int deep = options_.context - kMaxShortRun; deep >= kDeepPosition) {
    for (const int rows : kDeepRows) probes_.push_back({deep, {rows, rows}});
  }
  std::minstd_rand random;
  std::ranges::generate(tokens_,
                        [&] { return random() % untuned_->plan().model->vocabulary_size; });
}

absl::Status DeviceTrials::RecordExpectedResults() {
  ASSIGN_OR_RETURN(const auto engine, Load(untuned_->plan()));
  // What a launch required, beyond what its step gave, holds of the device.
  Condition of_device = Condition::NONE;
  for (Probe& probe : probes_) {
    RETURN_IF_ERROR(Run(*engine, probe, [&](const Step& step, absl::Span<const LaunchTime> times) {
      probe.shape = ShapeOf(step);
      for (const LaunchTime& time : times) {
        of_device |= engine->plan().launches[time.launch].conditions & ~probe.shape.conditions;
      }
      return absl::OkStatus();
    }));
    ASSIGN_OR_RETURN(probe.expected, ReadWatchedValues(*engine, probe.rows));
  }
  for (Probe& probe : probes_) probe.shape.conditions |= of_device;
  return absl::OkStatus();
}

Shapes DeviceTrials::shapes() const {
  Shapes shapes;
  for (const Probe& probe : probes_) shapes.insert(probe.shape);
  return shapes;
}

absl::StatusOr<Compilation> DeviceTrials::Lower(const Tuning& tuning) const {
  Model model{.info = *untuned_->plan().model};
  ASSIGN_OR_RETURN(model.graph, ir::Parse(untuned_->plan().imported_graph));
  CompileOptions options = compile_;
  options.tuning = tuning;
  return Compilation::Lower(std::move(model), options);
}

absl::StatusOr<std::vector<Choice>> DeviceTrials::ChoicesOf(const Tuning& tuning) {
  ASSIGN_OR_RETURN(const Compilation compilation, Lower(tuning));
  return compilation.plan().choices;
}

absl::StatusOr<Plan> DeviceTrials::Compile(const Tuning& tuning) const {
  if (tuning.values.empty()) return untuned_->plan();
  ASSIGN_OR_RETURN(Compilation compilation, Lower(tuning));
  RETURN_IF_ERROR(compilation.GenerateKernels());
  CHECK(std::ranges::equal(compilation.plan().weights, untuned_->plan().weights, {},
                           &Weight::offset, &Weight::offset));
  return compilation.plan();
}

absl::StatusOr<std::unique_ptr<Engine>> DeviceTrials::Load(Plan plan) const {
  KeepWatchedValues(plan);
  // The stand-in driver looks up each kernel that it loads in the plans that are mapped.
  ASSIGN_OR_RETURN(const auto header, MapHeader(plan, options_.scratch_path));
  return Engine::Create(
      untuned_->WithPlan(std::move(plan)),
      {.device = options_.device, .context = options_.context, .max_outputs = kMostOutputs});
}

// Brings the sequence to the probe's depth, and shows the observer the probe's step alone.
absl::Status DeviceTrials::Run(Engine& engine, const Probe& probe,
                               const LaunchObserver& observer) const {
  const auto append = [&](int count, int outputs) {
    return engine.Run({{0, absl::MakeSpan(tokens_).subspan(engine.length(0), count), outputs}})
        .status();
  };
  engine.Rewind(0, std::min(engine.length(0), probe.depth));
  while (engine.length(0) < probe.depth) {
    RETURN_IF_ERROR(append(std::min(probe.depth - engine.length(0), kMaxStepTokens), 0));
  }
  engine.ObserveLaunches(observer);
  const absl::Status status = append(probe.rows.tokens, probe.rows.outputs);
  engine.ObserveLaunches(nullptr);
  RETURN_IF_ERROR(status);
  engine.Rewind(0, probe.depth);
  return absl::OkStatus();
}

absl::Status DeviceTrials::Check(Engine& engine, const Probe& probe) const {
  ASSIGN_OR_RETURN(const auto values, ReadWatchedValues(engine, probe.rows));
  return InContext(CompareWatchedValues(values, probe.expected, ToleranceFor(engine.plan())),
                   absl::StrCat("in a step of ", probe.rows.tokens, " at depth ", probe.depth));
}

absl::StatusOr<std::map<std::string, Timing>> DeviceTrials::Time(Engine& engine,
                                                                 const Probe& probe) const {
  std::map<std::string, std::vector<double>> seconds;  // The first repetition is a warm-up.
  for (int repetition = 0; repetition <= options_.repetitions; ++repetition) {
    RETURN_IF_ERROR(Run(engine, probe, [&](const Step&, absl::Span<const LaunchTime> times) {
      for (const LaunchTime& time : times) {
        std::vector<double>& of_task = seconds[engine.plan().launches[time.launch].task];
        of_task.resize(repetition + 1);
        of_task.back() += absl::ToDoubleSeconds(time.duration);
      }
      return absl::OkStatus();
    }));
  }
  std::map<std::string, Timing> timings;
  for (const auto& [task, all] : seconds) timings[task] = Summarize({all.begin() + 1, all.end()});
  return timings;
}

absl::StatusOr<Timings> DeviceTrials::Time(const Tuning& tuning, const Shapes& shapes) {
  ASSIGN_OR_RETURN(Plan plan, Compile(tuning));
  ASSIGN_OR_RETURN(const auto engine, Load(std::move(plan)));
  Timings timings;
  for (const Probe& probe : probes_) {
    if (!shapes.contains(probe.shape)) continue;
    ASSIGN_OR_RETURN(timings[probe.shape], Time(*engine, probe));
    RETURN_IF_ERROR(Check(*engine, probe));
  }
  return timings;
}

}  // namespace llmc
