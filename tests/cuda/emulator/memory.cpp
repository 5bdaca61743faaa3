#include "tests/cuda/emulator/memory.h"

namespace npu::emulator {

std::uint64_t GlobalMemory::allocate(std::size_t size, bool is_pinned) {
  allocations_.push_back(std::make_unique<Allocation>(
      Allocation{is_pinned, std::vector<std::uint8_t>(size, 0xA5),
                 std::vector<std::uint32_t>(size, is_pinned ? 1 : 0)}));
  return std::uint64_t{allocations_.size()} << kOffsetBits;
}

bool GlobalMemory::release(std::uint64_t address) {
  const std::size_t index = (address >> kOffsetBits) - 1;
  if (index >= allocations_.size() || !allocations_[index] || (index + 1) << kOffsetBits != address)
    return false;
  allocations_[index].reset();
  return true;
}

std::uint64_t GlobalMemory::find_pinned(const void* pointer) const {
  for (std::size_t i = allocations_.size(); i > 0; --i) {
    const Allocation* block = allocations_[i - 1].get();
    if (block == nullptr || !block->is_pinned) continue;
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(pointer) -
                                  reinterpret_cast<std::uintptr_t>(block->bytes.data());
    if (offset < block->bytes.size()) return (std::uint64_t{i} << kOffsetBits) + offset;
  }
  return 0;
}

std::size_t GlobalMemory::device_bytes() const {
  std::size_t sum = 0;
  for (const auto& block : allocations_)
    sum += block && !block->is_pinned ? block->bytes.size() : 0;
  return sum;
}

}  // namespace npu::emulator
