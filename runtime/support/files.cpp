#include "runtime/support/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "runtime/support/descriptor.h"
#include "runtime/support/error.h"
#include "runtime/support/interrupts.h"

namespace npu {
namespace {

namespace fs = std::filesystem;

Error write_error(const fs::path& path, const std::string& reason) {
  return {fmt::format("cannot write \"{}\": {}", path.string(), reason),
          "Choose a file in a folder that exists, is writable and has room."};
}

/// Follows links, so that writing replaces the file and not the link to it.
fs::path resolve(const fs::path& path) {
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : resolved;
}

/// Writes a nameless file, of which not even a kill leaves a part. Not every file system has them.
bool write_then_name(const fs::path& path, std::string_view bytes) {
  const Descriptor file(path.parent_path(), O_WRONLY | O_TMPFILE);
  return file.is_open() && file.write(bytes) && ::fsync(file.number()) == 0 &&
         ::linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", file.number()).c_str(), AT_FDCWD,
                  path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

bool write_by_name(const fs::path& path, std::string_view bytes) {
  const Descriptor file(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW);
  return file.is_open() && file.write(bytes) && ::fsync(file.number()) == 0;
}

}  // namespace

std::string system_message() {
  return std::generic_category().message(errno);
}

std::string read_file(const fs::path& path, std::string_view role, std::size_t most_bytes) {
  const auto failure = [&] {
    const auto kind = errno == ENOENT ? Error::Kind::kNotFound : Error::Kind::kOpenRead;
    return Error(
        fmt::format("cannot read the {} \"{}\": {}", role, path.string(), system_message()),
        "Check the path, and that it names a file that you may read.", kind);
  };
  const auto check_size = [&](std::uintmax_t size) {
    if (size <= most_bytes) return;
    throw Error(fmt::format("the {} \"{}\" is larger than {}", role, path.string(),
                            most_bytes == kMaxFileBytes ? "2 GiB"
                                                        : fmt::format("{} MiB", most_bytes >> 20U)),
                "That is the limit. Check that it is the right file, or give a smaller one.");
  };
  const Descriptor file(path, O_RDONLY);
  if (!file.is_open()) throw failure();

  std::error_code unknown;
  const std::uintmax_t size = fs::file_size(path, unknown);
  if (!unknown) check_size(size);
  std::string bytes;
  if (!unknown) bytes.reserve(size);
  std::array<char, 65536> chunk{};
  while (const ssize_t count = ::read(file.number(), chunk.data(), chunk.size())) {
    if (count < 0 && errno != EINTR) throw failure();
    if (count > 0) bytes.append(chunk.data(), static_cast<std::size_t>(count));
    check_size(bytes.size());
  }
  return bytes;
}

bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(fs::status(path, ignored));
}

void check_writable(const fs::path& path) {
  if (is_stream(path)) return;
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) throw write_error(path, "it is a folder");
  if (::access(resolve(path).parent_path().c_str(), W_OK) != 0) {
    throw write_error(path, system_message());
  }
}

void write_file(const fs::path& path, std::string_view bytes) {
  if (is_stream(path)) {
    const Descriptor stream(path, O_WRONLY);
    if (!stream.is_open() || !stream.write(bytes)) throw write_error(path, system_message());
    return;
  }
  const fs::path target = resolve(path);
  const fs::path partial = target.parent_path() / fmt::format(".npu-{}.partial", ::gettid());

  // Interrupts wait until the partial file has been renamed or removed.
  const HeldInterrupts held;
  const bool done = (write_then_name(partial, bytes) || write_by_name(partial, bytes)) &&
                    ::rename(partial.c_str(), target.c_str()) == 0;
  if (done) return;
  const std::string reason = system_message();
  ::unlink(partial.c_str());
  throw write_error(path, reason);
}

}  // namespace npu
