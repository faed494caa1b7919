#include "compiler/tuner/tuning_file.h"

#include <map>
#include <set>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "base/byte_count.h"
#include "base/mapped_file.h"
#include "base/status.h"
#include "nlohmann/json.hpp"

namespace llmc {
namespace {

constexpr int kVersion = 1;
constexpr size_t kMaxFileBytes = 1 << 20;

constexpr std::string_view kSm90 =
#include "sm_90_tuning.inc"
    ;

// A name from the file, safe to show on one line.
std::string Quoted(std::string_view name) {
  constexpr size_t kMostBytes = 200;
  return absl::StrCat("'", absl::Utf8SafeCEscape(name.substr(0, kMostBytes)), "'");
}

absl::StatusOr<Tuning> ParseTasks(const nlohmann::json& tasks) {
  Tuning tuning;
  for (const auto& [task, knobs] : tasks.items()) {
    if (!knobs.is_object())
      return Invalid("the task ", Quoted(task), " must be an object of knobs");
    std::map<std::string, int>& values = tuning.values[task];
    for (const auto& [knob, value] : knobs.items()) {
      if (!value.is_number_integer() || value.get<double>() != value.get<int>()) {
        return Invalid("the knob ", Quoted(knob), " of ", Quoted(task), " must be a small integer");
      }
      values[knob] = value.get<int>();
    }
  }
  return tuning;
}

// The values that each knob of a task may have.
std::map<std::string, std::set<int>> KnobsOf(const Plan& plan, const std::string& task) {
  std::map<std::string, std::set<int>> knobs;
  for (const Choice& choice : plan.choices) {
    if (choice.task != task && task != Tuning::kEveryTask) continue;
    knobs[choice.knob].insert(choice.values.begin(), choice.values.end());
  }
  return knobs;
}

std::set<std::string> TunableTasks(const Plan& plan) {
  std::set<std::string> tasks;
  for (const Choice& choice : plan.choices) tasks.insert(choice.task);
  return tasks;
}

}  // namespace

absl::StatusOr<TuningFile> TuningFile::Parse(std::string_view text) {
  if (text.size() > kMaxFileBytes) {
    return Invalid("a tuning file has at most ", FormatBytes(kMaxFileBytes));
  }
  nlohmann::json json = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (json.is_discarded()) return Invalid("not valid JSON; `llmc tune` writes a tuning file");
  if (!json.contains(kMark)) return Invalid("not a tuning file; `llmc tune` writes one");
  if (json[kMark] != kVersion) {
    return Unsupported("this release reads only version ", kVersion, "; run `llmc tune` again");
  }
  if (!json["target"].is_string() || !json["device"].is_string() || !json["tasks"].is_object()) {
    return Invalid("a tuning file needs the strings 'target' and 'device', and the object 'tasks'");
  }
  ASSIGN_OR_RETURN(Tuning tuning, ParseTasks(json["tasks"]));
  return TuningFile{json["target"], json["device"], std::move(tuning)};
}

absl::StatusOr<TuningFile> TuningFile::Read(const std::string& path) {
  ASSIGN_OR_RETURN(const auto file, MappedFile::Open(path));
  absl::StatusOr<TuningFile> parsed = Parse(file->text());
  RETURN_IF_ERROR(InContext(parsed.status(), path));
  return parsed;
}

absl::StatusOr<TuningFile> TuningFile::BuiltInForSm90() { return Parse(kSm90); }

std::string TuningFile::Text() const {
  using Json = nlohmann::ordered_json;
  const Json json = {
      {kMark, kVersion}, {"target", target}, {"device", device}, {"tasks", tuning.values}};
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

absl::StatusOr<int> TuningFile::Match(const Plan& plan) const {
  if (target != TargetName(plan.target)) {
    return Invalid("it is for the target ", Quoted(target), ", not ", TargetName(plan.target),
                   "; change --target, or run `llmc tune` for this one");
  }
  for (const auto& [task, values] : tuning.values) {
    const auto knobs = KnobsOf(plan, task);
    if (knobs.empty()) continue;
    for (const auto& [knob, value] : values) {
      if (!knobs.contains(knob)) {
        return Invalid(Quoted(task), " has no knob ", Quoted(knob),
                       "; `llmc dump --stage kernels` lists the choices");
      }
      if (!knobs.at(knob).contains(value)) {
        return Invalid("the knob ", Quoted(knob), " of ", Quoted(task), " cannot be ", value,
                       "; it may be ", absl::StrJoin(knobs.at(knob), ", "));
      }
    }
  }
  return std::ranges::count_if(TunableTasks(plan), [&](const std::string& task) {
    return tuning.values.contains(task) || tuning.values.contains(Tuning::kEveryTask);
  });
}

int CountTunableTasks(const Plan& plan) { return static_cast<int>(TunableTasks(plan).size()); }

}  // namespace llmc
