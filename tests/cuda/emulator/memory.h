#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "tests/cuda/emulator/ptx.h"

namespace npu::emulator {

/// What kernels can reach. Its addresses are made up and never reused, so the host cannot follow
/// one.
class GlobalMemory {
 public:
  enum class Access : std::uint8_t { kRead, kWrite, kAtomic };

  /// Pinned memory counts as written, since the host writes it unseen.
  std::uint64_t allocate(std::size_t size, bool is_pinned);
  /// Whether there was an allocation that starts there.
  bool release(std::uint64_t address);

  /// The address of the pinned memory that `pointer` lies in, or 0.
  [[nodiscard]] std::uint64_t find_pinned(const void* pointer) const;
  [[nodiscard]] std::size_t device_bytes() const;

  /// Starts a launch or a copy. Only within one can accesses race.
  void begin() { ++epoch_; }

  /// Throws what is wrong with the access.
  std::uint8_t* reach(std::uint64_t address, std::size_t size, Access access) {
    const std::size_t index = (address >> kOffsetBits) - 1;
    const std::size_t offset = address & ((std::uint64_t{1} << kOffsetBits) - 1);
    Allocation* block = index < allocations_.size() ? allocations_[index].get() : nullptr;
    if (block == nullptr || offset + size > block->bytes.size())
      throw Fault("an access lies outside every allocation");
    for (std::size_t i = offset; i < offset + size; ++i) {
      std::uint32_t& written = block->written[i];
      if (written == epoch_) throw Fault("an access races with a write of the same launch");
      if (access == Access::kWrite) written = epoch_;
      if (written == 0) throw Fault("a read is of what nothing has written");
    }
    return &block->bytes[offset];
  }

  /// The same without the checks of order, for the host's own pointer.
  std::uint8_t* host_pointer(std::uint64_t start) {
    return allocations_[(start >> kOffsetBits) - 1]->bytes.data();
  }

 private:
  static constexpr int kOffsetBits = 36;

  struct Allocation {
    bool is_pinned;
    std::vector<std::uint8_t> bytes;
    std::vector<std::uint32_t> written;  ///< By byte, the epoch. 0 for never.
  };

  std::vector<std::unique_ptr<Allocation>> allocations_;
  std::uint32_t epoch_ = 2;
};

}  // namespace npu::emulator
