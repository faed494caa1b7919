#include "runtime/cpu/host.h"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>
#include <sstream>
#include <string_view>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/arithmetic.h"

namespace llmc::cpu {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kUnlimited = std::numeric_limits<uint64_t>::max();
constexpr uint64_t kKibibyte = 1024;

// Empty if there is no such file.
std::string Contents(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::vector<std::string> Words(const fs::path& path) {
  return absl::StrSplit(Contents(path), absl::ByAnyChar(" \t\n"), absl::SkipEmpty());
}

// Nothing for "max" and "-1", which mean that there is no limit.
std::optional<uint64_t> NumberAt(const std::vector<std::string>& words, size_t index) {
  uint64_t number = 0;
  if (index < words.size() && absl::SimpleAtoi(words[index], &number)) return number;
  return std::nullopt;
}

std::optional<uint64_t> NumberAfter(const std::vector<std::string>& words, std::string_view key) {
  return NumberAt(words, absl::c_find(words, key) - words.begin() + 1);
}

uint64_t Remainder(uint64_t limit, uint64_t used) { return limit - std::min(limit, used); }

uint64_t CoreQuota(const fs::path& cgroup) {
  std::vector<std::string> words = Words(cgroup / "cpu.max");
  if (words.empty()) {
    words = Words(cgroup / "cpu.cfs_quota_us");
    absl::c_move(Words(cgroup / "cpu.cfs_period_us"), std::back_inserter(words));
  }
  const std::optional<uint64_t> quota = NumberAt(words, 0);
  const uint64_t period = NumberAt(words, 1).value_or(0);
  return quota && period != 0 ? CeilDiv(*quota, period) : kUnlimited;
}

uint64_t MemoryLeft(const fs::path& cgroup) {
  const std::vector<std::string> usage = Words(cgroup / "memory.stat");
  const auto left = [&](const char* limit_file, const char* anonymous_key) {
    return Remainder(NumberAt(Words(cgroup / limit_file), 0).value_or(kUnlimited),
                     NumberAfter(usage, anonymous_key).value_or(0));
  };
  return std::min(left("memory.max", "anon"), left("memory.limit_in_bytes", "total_rss"));
}

}  // namespace

int Host::UsableCores() const {
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  sched_getaffinity(0, sizeof(allowed), &allowed);
  absl::flat_hash_set<std::string> cores;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    const std::string siblings = Contents(
        root_ / absl::StrCat("sys/devices/system/cpu/cpu", cpu, "/topology/thread_siblings_list"));
    cores.insert(siblings.empty() ? absl::StrCat(cpu) : siblings);
  }
  uint64_t count = cores.size();
  for (const fs::path& cgroup : Cgroups("cpu")) count = std::min(count, CoreQuota(cgroup));
  return std::max(static_cast<int>(count), 1);
}

uint64_t Host::TotalMemory() const {
  return NumberAfter(Words(root_ / "proc/meminfo"), "MemTotal:").value_or(0) * kKibibyte;
}

uint64_t Host::AvailableMemory() const {
  uint64_t bytes = AvailableAddressSpace();
  if (const auto available = NumberAfter(Words(root_ / "proc/meminfo"), "MemAvailable:")) {
    bytes = std::min(bytes, *available * kKibibyte);
  }
  for (const fs::path& cgroup : Cgroups("memory")) bytes = std::min(bytes, MemoryLeft(cgroup));
  return bytes;
}

std::vector<fs::path> Host::Cgroups(const std::string& controller) const {
  std::vector<fs::path> cgroups;
  for (const std::string& line : Words(root_ / "proc/self/cgroup")) {
    // "ID:CONTROLLERS:PATH", where version 2 names no controllers.
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    const std::vector<std::string> controllers = absl::StrSplit(fields[1], ',');
    if (!fields[1].empty() && !absl::c_linear_search(controllers, controller)) continue;
    cgroups.push_back(root_ / "sys/fs/cgroup" / fields[1]);
    for (const fs::path& child : fs::path(fields[2]).relative_path()) {
      cgroups.push_back(cgroups.back() / child);
    }
  }
  return cgroups;
}

uint64_t Host::AvailableAddressSpace() const {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return kUnlimited;
  uint64_t private_bytes = 0;
  std::ifstream maps(root_ / "proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    uint64_t begin = 0;
    uint64_t end = 0;
    char dash = 0;
    std::string permissions;
    std::istringstream(line) >> std::hex >> begin >> dash >> end >> permissions;
    if (permissions.ends_with('p')) private_bytes += end - begin;
  }
  return Remainder(limit.rlim_cur, private_bytes);
}

}  // namespace llmc::cpu
