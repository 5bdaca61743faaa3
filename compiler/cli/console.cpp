#include "compiler/cli/console.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <tuple>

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

void write_error(const std::string& text) {
  std::ignore = std::fputs(text.c_str(), stderr);
}

}  // namespace

void Console::clear_progress() {
  if (has_open_line_) write_error("\r\033[K");
  has_open_line_ = false;
}

void Console::say(const std::string& text) {
  clear_progress();
  write_error(printable(text) + "\n");
}

void Console::warn(const std::string& text) {
  say("warning: " + text);
}

void Console::inform(const std::string& text) {
  if (!quiet) say(text);
}

void Console::detail(const std::string& text) {
  if (verbose) say("  " + text);
}

void Console::fail(const Error& error) {
  say(fmt::format("error: {}\n  {}", error.what(), error.advice()));
}

void Console::progress(std::string_view stage, int done, int total) {
  if (quiet) return;
  const Clock::time_point now = Clock::now();
  if (done == 0) started_ = shown_ = now;
  const double seconds = std::chrono::duration<double>(now - started_).count();
  if (done == total) {
    say(fmt::format("{}: {}/{} in {:.1f} s", stage, done, total, seconds));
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
  write_error(is_terminal ? text : text + "\n");
  has_open_line_ = is_terminal;
}

void Console::print(const std::string& text) {
  clear_progress();
  if (std::puts(printable(text).c_str()) >= 0 && std::fflush(stdout) == 0) return;
  throw Error("cannot write to standard output: " + system_message(),
              "Send it somewhere that has room.");
}

}  // namespace npu::cli
