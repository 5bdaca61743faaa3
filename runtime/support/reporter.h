#pragma once

#include <stop_token>
#include <string>
#include <string_view>

namespace npu {

/// Is thrown out of a compilation that has been cancelled. No stage catches it.
struct Cancelled : std::exception {};

/// Where the compiler says what it is doing, and learns that it is to stop. Calls may come from any
/// thread, but from one at a time. The base class says nothing.
class Reporter {
 public:
  virtual ~Reporter() = default;

  virtual void warn(const std::string& /*text*/) {}
  virtual void inform(const std::string& /*text*/) {}
  /// Says what only `--verbose` shows.
  virtual void detail(const std::string& /*text*/) {}
  /// Each stage starts with 0 done.
  virtual void progress(std::string_view /*stage*/, int /*done*/, int /*total*/) {}

  /// Whatever may take more than a moment calls this between its steps.
  void check_cancelled() const {
    if (cancellation.stop_requested()) throw Cancelled();
  }

  std::stop_source cancellation;
  bool verbose = false;
};

}  // namespace npu
