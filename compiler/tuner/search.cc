#include "compiler/tuner/search.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>
#include <utility>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/status.h"

namespace llmc {
namespace {

// However steady the times are, this much may be due to where memory happened to lie.
constexpr double kLeastNoise = 0.02;

// Another value for one knob.
struct Variant {
  std::string task;
  std::string knob;
  int value;
  Shapes shapes;  // The steps that it affects.

  auto key() const { return std::tuple(task, knob, value); }
  std::string name() const { return absl::StrCat(knob, "=", value, " of '", task, "'"); }
  void ApplyTo(Tuning& tuning) const { tuning.values[task][knob] = value; }
  bool Disturbs(const Variant& other) const {
    return task == other.task && std::ranges::find_first_of(shapes, other.shapes) != shapes.end();
  }
};

bool Affects(const Choice& choice, const StepShape& shape) {
  return IsScheduled({.extent = choice.extent,
                      .min_rows = choice.min_rows,
                      .max_rows = choice.max_rows,
                      .conditions = choice.conditions},
                     shape);
}

// The share of a task's time that is saved, if it exceeds the noise. Each step counts alike,
// however long it takes.
std::optional<double> Gain(const std::string& task, const Shapes& shapes, const Timings& before,
                           const Timings& after) {
  double saved = 0;  // In logarithms.
  double variance = 0;
  for (const StepShape& shape : shapes) {
    const Timing& old_time = before.at(shape).at(task);
    const Timing& new_time = after.at(shape).at(task);
    if (old_time.seconds <= 0 || new_time.seconds <= 0) return std::nullopt;
    saved += std::log(old_time.seconds / new_time.seconds);
    variance += std::pow(std::max({old_time.spread, new_time.spread, kLeastNoise}), 2);
  }
  if (saved <= std::sqrt(variance)) return std::nullopt;
  return 1 - std::exp(-saved / shapes.size());
}

class Searcher {
 public:
  Searcher(Trials& trials, absl::FunctionRef<void(std::string_view)> report)
      : trials_(trials), report_(report), shapes_(trials.shapes()) {}

  absl::StatusOr<Tuning> Run() {
    ASSIGN_OR_RETURN(best_times_, trials_.Time(best_, shapes_));
    for (int round = 1;; ++round) {
      RETURN_IF_ERROR(ListChoices());
      const std::vector<Variant> untried = Untried();
      if (untried.empty()) break;
      const std::vector<Variant> variants = Independent(untried);
      report_(absl::StrFormat("Trial %d: %d of the %d variants left", round, variants.size(),
                              untried.size()));
      RETURN_IF_ERROR(Try(variants));
    }
    if (unreached_ > 0) {
      report_(absl::StrCat(unreached_, " choices are for other devices or longer steps"));
    }
    return Confirm();
  }

 private:
  absl::Status ListChoices() {
    ASSIGN_OR_RETURN(choices_, trials_.ChoicesOf(best_));
    unreached_ = std::erase_if(choices_, [&](const Choice& choice) {
      return std::ranges::none_of(shapes_, [&](auto shape) { return Affects(choice, shape); });
    });
    return absl::OkStatus();
  }

  Shapes ShapesOf(const std::string& task, const std::string& knob) const {
    Shapes shapes;
    for (const Choice& choice : choices_) {
      if (choice.task != task || choice.knob != knob) continue;
      for (const StepShape& shape : shapes_) {
        if (Affects(choice, shape)) shapes.insert(shape);
      }
    }
    return shapes;
  }

  std::vector<Variant> Untried() {
    for (const Choice& choice : choices_) tried_.emplace(choice.task, choice.knob, choice.value);
    std::set listed = tried_;
    std::vector<Variant> variants;
    for (const Choice& choice : choices_) {
      const Shapes shapes = ShapesOf(choice.task, choice.knob);
      for (const int value : choice.values) {
        Variant variant{choice.task, choice.knob, value, shapes};
        if (listed.insert(variant.key()).second) variants.push_back(std::move(variant));
      }
    }
    return variants;
  }

  // Earlier knobs go first, since a kernel's form is chosen before its details.
  static std::vector<Variant> Independent(const std::vector<Variant>& variants) {
    std::vector<Variant> taken;
    for (const Variant& variant : variants) {
      const auto disturbs = [&](const Variant& other) { return variant.Disturbs(other); };
      if (std::ranges::none_of(taken, disturbs)) taken.push_back(variant);
    }
    return taken;
  }

  absl::StatusOr<Timings> Time(absl::Span<const Variant> variants) {
    Tuning tuning = best_;
    Shapes shapes;
    for (const Variant& variant : variants) {
      variant.ApplyTo(tuning);
      shapes.insert(variant.shapes.begin(), variant.shapes.end());
    }
    return trials_.Time(tuning, shapes);
  }

  absl::Status Try(const std::vector<Variant>& variants) {
    const absl::StatusOr<Timings> times = Time(variants);
    if (!times.ok()) return Blame(variants, times.status());
    for (const Variant& variant : variants) {
      tried_.insert(variant.key());
      const std::optional<double> gain = Gain(variant.task, variant.shapes, best_times_, *times);
      if (!gain) continue;
      report_(absl::StrFormat("  %s saves %.1f%%", variant.name(), 100 * *gain));
      variant.ApplyTo(best_);
      for (const StepShape& shape : variant.shapes) {
        best_times_[shape][variant.task] = times->at(shape).at(variant.task);
      }
    }
    return absl::OkStatus();
  }

  // Halves the variants of a failed trial for as long as one half still fails.
  absl::Status Blame(absl::Span<const Variant> variants, const absl::Status& failure) {
    if (const size_t half = variants.size() / 2; half > 0) {
      report_(absl::StrFormat("One of %d variants failed; finding which", variants.size()));
      for (const auto part : {variants.first(half), variants.subspan(half)}) {
        if (const auto times = Time(part); !times.ok()) return Blame(part, times.status());
      }
    }
    const auto append_name = [](std::string* out, const Variant& each) { *out += each.name(); };
    return InContext(failure,
                     absl::StrCat("the variant ", absl::StrJoin(variants, " with ", append_name),
                                  " failed, so nothing is written"));
  }

  // Among many variants some win by luck, so each task's winners must win again together.
  absl::StatusOr<Tuning> Confirm() {
    Tuning tuning;  // Without the knobs that a later winner did away with.
    std::map<std::string, Shapes> changed;
    for (const Choice& choice : choices_) {
      auto& values = tuning.values[choice.task];
      if (choice.value == choice.values.front()) continue;
      values[choice.knob] = choice.value;
      changed[choice.task].merge(ShapesOf(choice.task, choice.knob));
    }
    if (changed.empty()) return tuning;

    report_("Timing the winners beside the defaults again");
    ASSIGN_OR_RETURN(const Timings after, trials_.Time(tuning, shapes_));
    ASSIGN_OR_RETURN(const Timings before, trials_.Time({}, shapes_));
    for (const auto& [task, shapes] : changed) {
      if (const std::optional<double> gain = Gain(task, shapes, before, after)) {
        report_(absl::StrFormat("  '%s' saves %.1f%%", task, 100 * *gain));
      } else {
        report_(absl::StrFormat("  '%s' keeps its defaults", task));
        tuning.values[task].clear();
      }
    }
    return tuning;
  }

  Trials& trials_;
  const absl::FunctionRef<void(std::string_view)> report_;
  const Shapes shapes_;
  Tuning best_;
  Timings best_times_;
  std::vector<Choice> choices_;  // With best_, and only those that affect one of shapes_.
  size_t unreached_ = 0;         // The number of others.
  std::set<std::tuple<std::string, std::string, int>> tried_;
};

}  // namespace

absl::StatusOr<Tuning> Search(Trials& trials, absl::FunctionRef<void(std::string_view)> report) {
  return Searcher(trials, report).Run();
}

}  // namespace llmc
