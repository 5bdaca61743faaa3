#pragma once

#include <functional>
#include <thread>

namespace npu {

/// Runs one job at a time on a thread that yields to the video. A job that is still running when
/// the program exits is stopped first, since it uses the libraries' static objects.
class Background {
 public:
  using Job = std::function<void(const std::stop_token&)>;

  Background();
  ~Background();
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;

  /// Waits for the job before. The new one must not throw.
  void start(Job job);

  /// Has jobs stopped at exit before the static objects that there are by now are destroyed. That
  /// serves a program that opens its models, or exits, on another thread than the main one. For
  /// such a program, the tables that the compiler makes at their first use are never destroyed.
  static void stop_at_exit();

 private:
  std::jthread thread_;
};

}  // namespace npu
