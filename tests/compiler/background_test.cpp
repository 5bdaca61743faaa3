// The thread on which a model compiles itself.
#include "compiler/self_calibration/background.h"

#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <latch>

namespace npu::test {
namespace {

/// Ends the program with status 1 if it is destroyed while in use.
struct Table {
  Table() = default;
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  ~Table() {
    if (is_in_use) std::_Exit(1);
  }

  std::atomic<bool> is_in_use = true;
};

void exit_during_a_job() {
  Background::stop_at_exit();
  Background background;
  std::latch started(1);
  background.start([&](const std::stop_token& stop) {
    static Table table;
    started.count_down();
    while (!stop.stop_requested()) std::this_thread::yield();
    table.is_in_use = false;
  });
  started.wait();
  std::exit(0);  // NOLINT(concurrency-mt-unsafe): that is the test
}

TEST(Background, StopsAtExitBeforeTheStaticObjectsThatItsJobMadeAreDestroyed) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(exit_during_a_job(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace npu::test
