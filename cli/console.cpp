#include "cli/console.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "runtime/support/files.h"
#include "runtime/support/text.h"

namespace npu::cli {
namespace {

/// Names come from users' files, and must not steer the terminal.
std::string printable(const std::string& text) {
  std::string shown = valid_utf8(text);
  std::ranges::replace_if(
      shown, [](unsigned char byte) { return byte < ' ' && byte != '\n'; }, '?');
  return shown;
}

/// The changing line of progress is no entry of the log.
void draw_line(const std::string& text) {
  static_cast<void>(std::fputs(text.c_str(), stderr));
}

}  // namespace

Console::Console()
    : logger_(std::make_shared<spdlog::logger>("npu",
                                               std::make_shared<spdlog::sinks::stderr_sink_mt>())) {
  logger_->set_pattern("%v");
}

void Console::clear_progress() {
  if (std::exchange(has_open_line_, false)) draw_line("\r\033[K");
}

void Console::log(spdlog::level::level_enum level, const std::string& text) {
  logger_->set_level(quiet     ? spdlog::level::warn
                     : verbose ? spdlog::level::debug
                               : spdlog::level::info);
  if (logger_->should_log(level)) clear_progress();
  logger_->log(level, spdlog::string_view_t(printable(text)));
}

void Console::warn(const std::string& text) {
  log(spdlog::level::warn, "warning: " + text);
}

void Console::inform(const std::string& text) {
  log(spdlog::level::info, text);
}

void Console::detail(const std::string& text) {
  log(spdlog::level::debug, "  " + text);
}

void Console::fail(const Error& error) {
  log(spdlog::level::err, fmt::format("error: {}\n  {}", error.what(), error.advice()));
}

void Console::progress(std::string_view stage, int done, int total) {
  if (quiet) return;
  const Clock::time_point now = Clock::now();
  if (done == 0) started_ = shown_ = now;
  const double seconds = std::chrono::duration<double>(now - started_).count();
  if (done == total) {
    inform(fmt::format("{}: {}/{} in {:.1f} s", stage, done, total, seconds));
    return;
  }
  const bool is_terminal = isatty(STDERR_FILENO) != 0;
  if (now - shown_ < std::chrono::milliseconds(is_terminal ? 100 : 3000) &&
      !(is_terminal && done == 0))
    return;
  shown_ = now;
  std::string text = fmt::format("{}: {}/{}", stage, done, total);
  if (done > 0) text += fmt::format(", about {:.0f} s left", seconds / done * (total - done));
  clear_progress();
  is_terminal ? draw_line(text) : inform(text);
  has_open_line_ = is_terminal;
}

void Console::print(const std::string& text) {
  clear_progress();
  if (std::puts(printable(text).c_str()) >= 0 && std::fflush(stdout) == 0) return;
  throw Error("cannot write to standard output: " + system_message(),
              "Send it somewhere that has room.");
}

}  // namespace npu::cli
