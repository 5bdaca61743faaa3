#include <algorithm>

#include "runtime/support/text.h"
#include "runtime/support/thread_pool.h"
#include "tests/support/helpers.h"

namespace npu::test {
namespace {

TEST(ThreadPool, RunsEveryTaskOnce) {
  for (const int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    for (int tasks = 0; tasks < 200; ++tasks) {
      std::vector<int> runs(tasks);
      pool.run(tasks, [&](int task, int thread) { runs[task] += thread < threads ? 1 : 100; });
      ASSERT_EQ(std::ranges::count(runs, 1), tasks);
    }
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
  EXPECT_EQ(valid_utf8("a\xC0\x80z\xE2\x82"), "a��z��");
  EXPECT_EQ(valid_utf8("\xED\xA0\x80"), "���");
}

TEST(Text, FindsTheNearestSpellings) {
  EXPECT_THAT(nearest("conv_12", {"relu", "Conv_12", "conv_1", "something else"}),
              ElementsAre("Conv_12", "conv_1", "relu"));
}

}  // namespace
}  // namespace npu::test
