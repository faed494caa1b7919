#include "runtime/cpu/thread_pool.h"

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <latch>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "tests/support/status.h"

namespace llmc::cpu {
namespace {

using testing::Each;

TEST(ThreadPoolTest, RunsEveryItemOnce) {
  for (const int threads : {1, 2, 7}) {
    ASSERT_OK_AND_ASSIGN(const auto pool, ThreadPool::Create(threads));
    for (int loop = 0; loop < 2000; ++loop) {
      std::vector<int> runs(loop % 41);
      pool->ParallelFor(runs.size(), [&](int item, int /*thread*/) { ++runs[item]; });
      ASSERT_THAT(runs, Each(1)) << threads << " threads";
    }
  }
}

int SleepingThreads() {
  return std::ranges::count_if(std::filesystem::directory_iterator("/proc/self/task"),
                               [](const auto& task) {
                                 std::string status;
                                 std::getline(std::ifstream(task.path() / "stat"), status);
                                 return absl::StrContains(status, ") S ");
                               });
}

TEST(ThreadPoolTest, IdleWorkersFallAsleep) {
  ASSERT_OK_AND_ASSIGN(const auto pool, ThreadPool::Create(4));
  pool->ParallelFor(100, [](int /*item*/, int /*thread*/) {});
  for (int attempt = 0; attempt < 3000 && SleepingThreads() < 3; ++attempt) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  EXPECT_EQ(SleepingThreads(), 3);
}

TEST(ThreadPoolTest, WakesEverySleepingWorker) {
  constexpr int kThreads = 4;
  ASSERT_OK_AND_ASSIGN(const auto pool, ThreadPool::Create(kThreads));
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  std::latch all_running(kThreads);
  std::vector<int> items_by_thread(kThreads);
  pool->ParallelFor(kThreads, [&](int /*item*/, int thread) {
    ++items_by_thread[thread];
    all_running.arrive_and_wait();
  });
  EXPECT_THAT(items_by_thread, Each(1));
}

TEST(ThreadPoolTest, TakesOverTheShareOfAThreadThatIsHeldUp) {
  constexpr int kItems = 20;
  ASSERT_OK_AND_ASSIGN(const auto pool, ThreadPool::Create(2));
  std::latch others_finished(kItems - 1);
  std::vector<int> threads(kItems);
  pool->ParallelFor(kItems, [&](int item, int thread) {
    threads[item] = thread;
    item == 0 ? others_finished.wait() : others_finished.count_down();
  });
  EXPECT_THAT(std::vector(threads.begin() + 1, threads.end()), Each(1));
}

}  // namespace
}  // namespace llmc::cpu
