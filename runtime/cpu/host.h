// How much of the machine this process may use, as Linux describes it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

namespace llmc::cpu {

class Host {
 public:
  // `root` holds proc/ and sys/.
  explicit Host(std::filesystem::path root = "/") : root_(std::move(root)) {}

  // The physical cores within the affinity mask, or fewer under a cgroup's quota.
  int UsableCores() const;

  uint64_t TotalMemory() const;
  // The memory that the system, the cgroups and the address-space limit leave. Mapped files count
  // as available, so a caller must count its own among what it needs.
  uint64_t AvailableMemory() const;

 private:
  // The process's cgroups for a controller, and all their ancestors, in both cgroup versions.
  std::vector<std::filesystem::path> Cgroups(const std::string& controller) const;
  uint64_t AvailableAddressSpace() const;

  std::filesystem::path root_;
};

}  // namespace llmc::cpu
