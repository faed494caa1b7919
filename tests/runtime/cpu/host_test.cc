#include "runtime/cpu/host.h"

#include <sched.h>
#include <sys/resource.h>

#include <string_view>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "tests/support/files.h"

namespace llmc::cpu {
namespace {

class HostTest : public testing::Test {
 protected:
  HostTest() { Write("proc/meminfo", "MemTotal:   9000 kB\nMemAvailable:   5000 kB\n"); }

  void Write(std::string_view name, std::string_view contents) const {
    std::filesystem::create_directories((root_.path() / name).parent_path());
    WriteFile(root_ / name, contents);
  }

  ScratchDirectory root_;
  Host host_{root_.path()};
};

TEST_F(HostTest, ReadsTheSystemsMemory) {
  EXPECT_EQ(host_.TotalMemory(), 9000 * 1024);
  EXPECT_EQ(host_.AvailableMemory(), 5000 * 1024);
}

TEST_F(HostTest, HonoursAnAncestorsLimitsInCgroupVersion2) {
  Write("proc/self/cgroup", "0::/outer/inner\n");
  Write("sys/fs/cgroup/outer/inner/memory.max", "max\n");
  Write("sys/fs/cgroup/outer/inner/cpu.max", "max 100000\n");
  Write("sys/fs/cgroup/outer/memory.max", "800000\n");
  Write("sys/fs/cgroup/outer/memory.stat", "anon 300000\nfile 450000\n");
  Write("sys/fs/cgroup/outer/cpu.max", "50000 100000\n");
  EXPECT_EQ(host_.AvailableMemory(), 500000);
  EXPECT_EQ(host_.UsableCores(), 1);
}

TEST_F(HostTest, HonoursLimitsInCgroupVersion1) {
  Write("proc/self/cgroup", "4:memory:/job\n2:cpu,cpuacct:/job\n");
  Write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "700000\n");
  Write("sys/fs/cgroup/memory/job/memory.stat", "cache 400000\ntotal_rss 100000\n");
  Write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us", "100000\n");
  Write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(host_.AvailableMemory(), 600000);
  EXPECT_EQ(host_.UsableCores(), 1);
}

TEST_F(HostTest, CountsSiblingThreadsAsOneCore) {
  cpu_set_t allowed;
  ASSERT_EQ(sched_getaffinity(0, sizeof(allowed), &allowed), 0);
  EXPECT_EQ(host_.UsableCores(), CPU_COUNT(&allowed));
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    Write(absl::StrCat("sys/devices/system/cpu/cpu", cpu, "/topology/thread_siblings_list"), "0-7");
  }
  EXPECT_EQ(host_.UsableCores(), 1);
}

TEST_F(HostTest, CountsOnlyPrivateMappingsAgainstTheAddressSpaceLimit) {
  Write("proc/meminfo", "");
  Write("proc/self/maps", "1000-4000 rw-p 0 00:00 0\n8000-f000 r--s 0 fe:00 7 /plan.bin\n");
  rlimit original{};
  ASSERT_EQ(getrlimit(RLIMIT_AS, &original), 0);
  const absl::Cleanup restore = [&] { setrlimit(RLIMIT_AS, &original); };
  const rlimit limit{std::min(rlim_t{1} << 46, original.rlim_max), original.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
  EXPECT_EQ(host_.AvailableMemory(), limit.rlim_cur - 0x3000);
}

}  // namespace
}  // namespace llmc::cpu
