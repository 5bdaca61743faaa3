#pragma once

#include <chrono>
#include <string>

#include "compiler/support/reporter.h"
#include "runtime/support/error.h"

namespace npu::cli {

/// Results go to standard output, and everything else to standard error.
class Console final : public Reporter {
 public:
  void warn(const std::string& text) override;
  void inform(const std::string& text) override;
  void detail(const std::string& text) override;
  /// On a terminal it is one line that changes, and in a log a line every few seconds.
  void progress(std::string_view stage, int done, int total) override;

  void fail(const Error& error);
  /// A line of results. Throws where it cannot be written.
  void print(const std::string& text);

  bool quiet = false;
  bool verbose = false;
  bool json = false;

 private:
  using Clock = std::chrono::steady_clock;

  void say(const std::string& text);
  void clear_progress();

  Clock::time_point started_;
  Clock::time_point shown_;
  bool has_open_line_ = false;
};

}  // namespace npu::cli
