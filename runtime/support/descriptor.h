#pragma once

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <string_view>

namespace npu {

/// An open file. Where something fails, errno says why.
class Descriptor {
 public:
  Descriptor(const std::filesystem::path& path, int flags)
      : number_(::open(path.c_str(), flags | O_CLOEXEC, 0666)) {}
  /// Duplicates a descriptor that the process has.
  explicit Descriptor(int number) : number_(::fcntl(number, F_DUPFD_CLOEXEC, 0)) {}
  ~Descriptor() {
    if (is_open()) ::close(number_);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  [[nodiscard]] bool is_open() const { return number_ >= 0; }
  [[nodiscard]] int number() const { return number_; }

  [[nodiscard]] bool write(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t written = ::write(number_, bytes.data(), bytes.size());
      if (written >= 0) {
        bytes.remove_prefix(static_cast<std::size_t>(written));
      } else if (errno == EAGAIN) {
        pollfd full{number_, POLLOUT, 0};
        ::poll(&full, 1, -1);
      } else if (errno != EINTR) {
        return false;
      }
    }
    return true;
  }

 private:
  int number_;
};

}  // namespace npu
