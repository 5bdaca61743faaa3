#include "gst/export/log_file.h"

#include <sys/stat.h>

#include <fstream>
#include <mutex>
#include <thread>

#include "runtime/support/error.h"
#include "runtime/support/files.h"
#include "runtime/support/text.h"

namespace npu::gst {
namespace {

/// The bytes that exporters lock: the first is shared by all that have the file open, and the
/// second is held while one writes.
constexpr off_t kPresenceByte = 0;
constexpr off_t kWritingByte = 1;

bool is_standard_output(const std::string& path) {
  return path == "-" || path == "/dev/stdout";
}

Error log_error(const std::string& path, Error::Kind kind = Error::Kind::kOpenWrite) {
  if (errno == ENOSPC || errno == EDQUOT) kind = Error::Kind::kNoSpace;
  const std::string reason = system_message();
  return {fmt::format("cannot write \"{}\": {}", hide_password(path), reason),
          "Set location to a file in a folder that exists, is writable and has room.", kind};
}

/// Returns false only where another holds the lock. A file system without locks has no other
/// holder.
bool lock_byte(const Descriptor& file, off_t byte, std::int16_t kind, int command = F_OFD_SETLKW) {
  struct flock range{.l_type = kind, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
  while (::fcntl(file.number(), command, &range) != 0) {
    if (errno != EINTR) return errno != EAGAIN && errno != EACCES;
  }
  return true;
}

/// Our own lines count in a file of any name, even cut off. A whole JSON document that has only
/// one line does not.
bool holds_json_lines(const std::filesystem::path& path) {
  std::string start(std::size_t{1} << 16, '\0');
  std::ifstream file(path, std::ios::binary);
  start.resize(file.read(start.data(), std::ssize(start)).gcount());
  const std::string_view first = trim(std::string_view(start).substr(0, start.find('\n')));
  return trim(start).empty() || start.starts_with(R"({"frame":)") ||
         (path.extension() != ".json" && start.find('\n') != std::string::npos &&
          first.starts_with('{') && first.ends_with('}'));
}

}  // namespace

void LogFile::check(const std::string& path) {
  if (is_standard_output(path) || is_stream(path)) return;
  std::error_code ignored;
  const std::filesystem::path whole = std::filesystem::absolute(path, ignored);
  const bool exists = std::filesystem::exists(whole, ignored);
  errno = EISDIR;
  if (std::filesystem::is_directory(whole, ignored) ||
      ::access((exists ? whole : whole.parent_path()).c_str(), W_OK) != 0)
    throw log_error(path);
  if (!exists || holds_json_lines(whole)) return;
  throw Error(fmt::format("\"{}\" holds something else than JSON Lines", path),
              "Set location to another file, or delete this one first.", Error::Kind::kOpenWrite);
}

LogFile::LogFile(std::string path, bool appends)
    : path_(std::move(path)), is_regular_(!is_standard_output(path_) && !is_stream(path_)) {
  if (is_regular_) open_regular(appends);
}

void LogFile::open_regular(bool appends) {
  const Descriptor& file = file_.emplace(path_, O_RDWR | O_APPEND | O_CREAT);
  if (!file.is_open() || (!appends && lock_byte(file, kPresenceByte, F_WRLCK, F_OFD_SETLK) &&
                          ::ftruncate(file.number(), 0) != 0))
    throw log_error(path_);
  lock_byte(file, kPresenceByte, F_RDLCK);
}

void LogFile::follow_rotation() {
  struct stat named{};
  // logrotate makes the new file just after it has moved the old one, and must be the one to do so.
  if (::stat(path_.c_str(), &named) != 0)
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  struct stat held{};
  ::fstat(file_->number(), &held);
  if (named.st_dev != held.st_dev || named.st_ino != held.st_ino) open_regular(true);
}

void LogFile::write(const std::string& line) {
  // A pipe takes a long line in parts, between which another exporter's must not come.
  static std::mutex standard_output;
  std::unique_lock turn(standard_output, std::defer_lock);
  if (is_standard_output(path_)) turn.lock();
  if (is_regular_) {
    follow_rotation();
    lock_byte(*file_, kWritingByte, F_WRLCK);
  } else if (!file_) {
    // Opening a named pipe waits for its reader.
    turn ? file_.emplace(STDOUT_FILENO) : file_.emplace(path_, O_WRONLY);
  }
  struct stat before{};
  if (!file_->is_open() || ::fstat(file_->number(), &before) != 0) throw log_error(path_);
  // A loss of power may have left half a line.
  char last = '\n';
  const bool is_cut = is_regular_ && before.st_size > 0 &&
                      ::pread(file_->number(), &last, 1, before.st_size - 1) == 1 && last != '\n';
  std::optional<Error> failure;
  if (!file_->write((is_cut ? "\n" : "") + line + "\n")) {
    failure = log_error(path_, Error::Kind::kWrite);
    if (S_ISREG(before.st_mode) && ::ftruncate(file_->number(), before.st_size) == 0)
      ::lseek(file_->number(), 0, SEEK_END);
  }
  if (is_regular_) lock_byte(*file_, kWritingByte, F_UNLCK);
  if (failure) throw Error(*failure);
}

}  // namespace npu::gst
