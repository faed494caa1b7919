#include "tools/llmrt/profile.h"

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <utility>

#include "absl/memory/memory.h"
#include "absl/strings/str_format.h"
#include "base/byte_count.h"
#include "base/status.h"
#include "runtime/devices.h"
#include "tools/call_name.h"
#include "tools/output.h"
#include "tools/usage_error.h"

namespace llmc {
namespace {

std::string DeviceName(const DeviceInfo& device) {
  const bool is_software = device.target != Target::kCpu && !device.is_gpu;
  return absl::StrCat(device.name,
                      is_software ? " (software: its times say nothing of a GPU)" : "");
}

// The file need not exist. A path that cannot be resolved fails later, when it is written.
std::filesystem::path Resolved(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Profile>> Profile::Create(const RunCommand& command,
                                                         const Plan& plan) {
  if (!command.profile_path) return nullptr;
  const std::string& path = *command.profile_path;
  if (command.logits_path && Resolved(path) == Resolved(*command.logits_path)) {
    return UsageError("--profile and --logits name the same file");
  }
  RETURN_IF_ERROR(CheckOutputPath(path, {command.plan.path, command.prompt.file.value_or("")},
                                  TraceWriter::kMark));
  ASSIGN_OR_RETURN(const DeviceInfo device, FindDevice(plan.target, command.plan.device));
  ASSIGN_OR_RETURN(TraceWriter trace,
                   TraceWriter::Create(path, plan.model->name + " on " + DeviceName(device)));
  return absl::WrapUnique(new Profile(
      plan, DeviceName(device), FindBandwidth(device, command.plan.threads), std::move(trace)));
}

Profile::Profile(const Plan& plan, std::string device_name, absl::StatusOr<Bandwidth> bandwidth,
                 TraceWriter trace)
    : plan_(plan),
      device_name_(std::move(device_name)),
      bandwidth_(std::move(bandwidth)),
      traffic_(plan),
      trace_(std::move(trace)),
      prefill_{.name = "prefill", .totals = std::vector<Total>(plan.launches.size())},
      decode_{.name = "decode", .totals = prefill_.totals} {}

void Profile::Total::operator+=(const Total& other) {
  launches += other.launches;
  time += other.time;
  bytes += other.bytes;
}

void Profile::Watch(Engine& engine, int prompt_tokens) {
  engine.ObserveLaunches([=, this](const Step& step, absl::Span<const LaunchTime> times) {
    return Record(step.positions[0] < prompt_tokens ? prefill_ : decode_, step, times);
  });
}

// The trace puts steps end to end, since a device's clock says nothing of the time between them.
absl::Status Profile::Record(Phase& phase, const Step& step, absl::Span<const LaunchTime> times) {
  const std::string tokens =
      absl::StrCat(step.token_count, " tokens from position ", step.positions[0]);
  TraceWriter::Span whole{.name = phase.name, .detail = tokens, .start = trace_end_, .bytes = 0};
  for (const auto& [index, start, duration] : times) {
    const Launch& launch = plan_.launches[index];
    const uint64_t bytes = traffic_.BytesOf(launch, step);
    phase.totals[index] += {1, duration, bytes};
    RETURN_IF_ERROR(trace_.Append(
        {CallName(plan_, launch.call), launch.name, whole.start + start, duration, bytes}));
    whole.duration = start + duration;
    whole.bytes += bytes;
  }
  ++phase.steps;
  trace_end_ += whole.duration;
  return trace_.Append(whole);
}

TableRow Profile::RowFor(std::string kernel, std::string region, const Total& total,
                         absl::Duration phase_time) const {
  const double speed = total.bytes / absl::ToDoubleSeconds(total.time);
  const bool was_timed = total.time > absl::ZeroDuration();
  return {
      std::move(kernel),
      std::move(region),
      absl::StrCat(total.launches),
      absl::StrFormat("%.3f", absl::ToDoubleMilliseconds(total.time)),
      was_timed ? absl::StrFormat("%.1f%%", 100 * absl::FDivDuration(total.time, phase_time)) : "-",
      absl::StrFormat("%.1f", absl::ToDoubleMicroseconds(total.time) / total.launches),
      FormatBytes(total.bytes / total.launches),
      was_timed ? absl::StrFormat("%.1f", speed / 1e9) : "-",
      was_timed && bandwidth_.ok()
          ? absl::StrFormat("%.1f%%", 100 * speed / bandwidth_->bytes_per_second)
          : "-"};
}

void Profile::PrintTable(const Phase& phase) const {
  // Launches that make the same call share a row, which is named after the first.
  std::vector<std::pair<const Launch*, Total>> groups;
  Total all;
  for (size_t index = 0; index < plan_.launches.size(); ++index) {
    if (phase.totals[index].launches == 0) continue;
    const Launch& launch = plan_.launches[index];
    const auto group = std::ranges::find_if(
        groups, [&](const auto& each) { return each.first->call == launch.call; });
    (group == groups.end() ? groups.emplace_back(&launch, Total()) : *group).second +=
        phase.totals[index];
    all += phase.totals[index];
  }
  if (groups.empty()) return;
  std::ranges::stable_sort(groups, std::greater(),
                           [](const auto& group) { return group.second.time; });

  std::vector<TableRow> rows = {{"kernel", "first region", "launches", "ms", "of time", "us each",
                                 "bytes each", "GB/s", "of bandwidth"}};
  for (const auto& [launch, total] : groups) {
    rows.push_back(RowFor(CallName(plan_, launch->call), launch->name, total, all.time));
  }
  rows.push_back(RowFor("all", "", all, all.time));
  absl::FPrintF(stderr, "\n%s, %d step%s:\n%s", phase.name, phase.steps,
                phase.steps == 1 ? "" : "s", FormatTable(rows));
}

absl::Status Profile::Finish() {
  absl::FPrintF(stderr, "\nProfile on %s\n", device_name_);
  if (bandwidth_.ok()) {
    absl::FPrintF(stderr, "Bandwidth: %.1f GB/s, %s\n", bandwidth_->bytes_per_second / 1e9,
                  bandwidth_->source);
  } else {
    absl::FPrintF(stderr, "Bandwidth: not known, since %s\n", bandwidth_.status().message());
  }
  absl::FPrintF(stderr, "Bytes are computed from the plan. %s\n",
                plan_.target == Target::kCuda ? "Each time includes the gap before its launch."
                                              : "Times are measured.");
  PrintTable(prefill_);
  PrintTable(decode_);
  return trace_.Commit();
}

}  // namespace llmc
