#pragma once

#include <spdlog/fwd.h>

#include <chrono>
#include <memory>
#include <string>

#include "runtime/support/error.h"
#include "runtime/support/reporter.h"

namespace npu::cli {

/// Results go to standard output, and the log, through spdlog, to standard error.
class Console final : public Reporter {
 public:
  Console();

  void warn(const std::string& text) override;
  void inform(const std::string& text) override;
  void detail(const std::string& text) override;
  /// On a terminal, progress is one line that changes, and in a log a line every few seconds.
  void progress(std::string_view stage, int done, int total) override;

  void fail(const Error& error);
  /// Prints a line of results. Throws where it cannot be written.
  void print(const std::string& text);

  bool quiet = false;
  bool json = false;

 private:
  using Clock = std::chrono::steady_clock;

  void log(spdlog::level::level_enum level, const std::string& text);
  void clear_progress();

  std::shared_ptr<spdlog::logger> logger_;
  Clock::time_point started_;
  Clock::time_point shown_;
  bool has_open_line_ = false;
};

}  // namespace npu::cli
