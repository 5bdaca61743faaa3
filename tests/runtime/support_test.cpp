#include <algorithm>
#include <atomic>
#include <deque>
#include <latch>
#include <thread>

#include "runtime/support/text.h"
#include "runtime/support/thread_team.h"
#include "tests/support/helpers.h"

namespace npu::test {
namespace {

TEST(ThreadTeam, RunsEveryTaskOnce) {
  for (const int threads : {1, 2, 5}) {
    ThreadTeam team(threads);
    for (int tasks = 0; tasks < 200; ++tasks) {
      std::vector<int> runs(tasks);
      team.run(tasks, [&](int task, int thread) { runs[task] += thread < threads ? 1 : 100; });
      ASSERT_EQ(std::ranges::count(runs, 1), tasks);
    }
  }
}

std::ptrdiff_t count_threads() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

TEST(ThreadTeam, TeamsShareThePoolOfTheProcess) {
  const std::ptrdiff_t before = count_threads();
  std::deque<ThreadTeam> teams;
  for (int i = 0; i < 8; ++i) teams.emplace_back(available_processors());
  EXPECT_LE(count_threads() - before, available_processors() - 1);
}

TEST(ThreadTeam, TeamsRunAtOnceAndNeverGiveOneNumberToTwoThreads) {
  std::atomic<int> faults = 0;
  const auto work = [&](int threads) {
    for (int round = 0; round < 20; ++round) {
      ThreadTeam team(threads);
      std::vector<std::atomic<bool>> is_busy(threads);
      for (int tasks = 0; tasks < 50; ++tasks) {
        std::atomic<int> done = 0;
        team.run(tasks, [&](int /*task*/, int thread) {
          faults += is_busy[thread].exchange(true) ? 1 : 0;
          ++done;
          is_busy[thread] = false;
        });
        faults += done == tasks ? 0 : 1;
      }
    }
  };
  {
    const std::array callers = {std::jthread(work, 2), std::jthread(work, 3),
                                std::jthread(work, 3)};
  }
  EXPECT_EQ(faults, 0);
}

TEST(ThreadTeam, WakesAHelperThatHasGoneToSleep) {
  ThreadTeam team(2);
  for (int round = 0; round < 3; ++round) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    std::latch both(2);  // One thread alone would wait here for ever.
    std::atomic<int> numbers = 0;
    team.run(2, [&](int /*task*/, int thread) {
      numbers += thread;
      both.arrive_and_wait();
    });
    EXPECT_EQ(numbers, 1);
  }
}

TEST(Quotas, TheTightestOnTheWayToTheGroupCounts) {
  TemporaryFolder root;
  EXPECT_EQ(processor_quota(root.path()), std::nullopt);
  root.write("proc/self/cgroup", "0::/pod/camera\n");
  root.write("sys/fs/cgroup/pod/camera/cpu.max", "max 100000\n");
  EXPECT_EQ(processor_quota(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/cpu.max", "400000 100000\n");
  root.write("sys/fs/cgroup/pod/cpu.max", "150000 100000\n");
  EXPECT_EQ(processor_quota(root.path()), 1.5);
}

TEST(Quotas, OfVersionOneAreRead) {
  TemporaryFolder root;
  root.write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(processor_quota(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n");
  EXPECT_EQ(processor_quota(root.path()), 2);
}

TEST(Files, AreReplacedWholeAndThroughLinks) {
  TemporaryFolder folder;
  const std::string path = folder.write("file", "old");
  std::filesystem::create_symlink(path, folder.path() / "link");
  write_file(folder.path() / "link", "new");
  EXPECT_EQ(read_file(path, "file"), "new");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 2);
}

TEST(Files, ThatCannotBeUsedSayWhy) {
  const TemporaryFolder folder;
  EXPECT_THAT(error_of([&] { read_file(folder.path() / "none", "model"); }),
              HasSubstr("No such file"));
  EXPECT_THAT(error_of([&] { read_file(folder.path(), "model"); }), HasSubstr("directory"));
  EXPECT_THAT(error_of([&] { check_writable(folder.path()); }), HasSubstr("it is a folder"));
  EXPECT_THAT(error_of([&] { write_file(folder.path() / "none/file", "x"); }),
              HasSubstr("No such file"));
  EXPECT_THAT(error_of([] { write_file("/dev/full", "x"); }), HasSubstr("No space"));
}

TEST(Text, LosesOnlyItsInvalidBytes) {
  EXPECT_EQ(valid_utf8("é€😀"), "é€😀");
  EXPECT_EQ(valid_utf8("a\xC0\x80z\xE2\x82"), "a�z�");
  EXPECT_EQ(valid_utf8("\xED\xA0\x80"), "�");
}

TEST(Text, OfAFileIsReadInUtf8AndInEitherUtf16) {
  using std::string_literals::operator""s;
  TemporaryFolder folder;
  for (const std::string& bytes :
       {"\xEF\xBB\xBFé😀"s, "\xFF\xFE\xE9\0\x3D\xD8\0\xDE"s, "\xFE\xFF\0\xE9\xD8\x3D\xDE\0"s})
    EXPECT_EQ(read_text(folder.write("file", bytes), "file"), "é😀");
  EXPECT_THAT(error_of([&] { read_text(folder.write("file", "\xFF\xFE\x3D\xD8"), "file"); }),
              HasSubstr("damaged UTF-16"));
}

TEST(Text, FindsTheNearestSpellings) {
  EXPECT_THAT(nearest("conv_12", {"relu", "Conv_12", "conv_1", "something else"}),
              ElementsAre("Conv_12", "conv_1", "relu"));
}

}  // namespace
}  // namespace npu::test
