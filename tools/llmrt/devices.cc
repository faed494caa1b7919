#include "runtime/devices.h"

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "tools/llmrt/commands.h"
#include "tools/output.h"

namespace llmc {
namespace {

std::string Describe(Target target) {
  const absl::StatusOr<std::vector<DeviceInfo>> devices = ListDevices(target);
  if (!devices.ok()) {
    return absl::StrFormat("%-6s -  unavailable: %s\n", TargetName(target),
                           devices.status().message());
  }
  std::string lines;
  for (size_t number = 0; number < devices->size(); ++number) {
    const DeviceInfo& device = (*devices)[number];
    absl::StrAppendFormat(&lines, "%-6s %d  %s, %.1f GiB (%s)\n", TargetName(target), number,
                          device.name, device.total_bytes / 0x1p30, device.details);
  }
  return lines;
}

}  // namespace

absl::Status DevicesCommand::Run() const {
  for (const Target target : schema::EnumValuesTarget()) RETURN_IF_ERROR(Print(Describe(target)));
  return absl::OkStatus();
}

}  // namespace llmc
