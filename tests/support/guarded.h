#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <span>

#include "runtime/support/rounding.h"

namespace npu::test {

/// Bytes between two pages that end the program when they are touched. They lie against the second
/// page, or against the first.
class GuardedBytes {
 public:
  GuardedBytes(std::size_t size, bool at_end)
      : page_(sysconf(_SC_PAGESIZE)),
        room_(round_up(size, page_)),
        start_(static_cast<std::uint8_t*>(
            mmap(nullptr, room_ + 2 * page_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))),
        bytes_(start_ + page_ + (at_end ? room_ - size : 0), size) {
    mprotect(start_ + page_, room_, PROT_READ | PROT_WRITE);
  }
  ~GuardedBytes() { munmap(start_, room_ + 2 * page_); }
  GuardedBytes(const GuardedBytes&) = delete;
  GuardedBytes& operator=(const GuardedBytes&) = delete;

  [[nodiscard]] std::span<std::uint8_t> bytes() const { return bytes_; }

 private:
  std::size_t page_;
  std::size_t room_;
  std::uint8_t* start_;
  std::span<std::uint8_t> bytes_;
};

}  // namespace npu::test
