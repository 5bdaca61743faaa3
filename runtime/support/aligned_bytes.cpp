#include "runtime/support/aligned_bytes.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "runtime/support/error.h"

namespace npu {

AlignedBytes::AlignedBytes(std::size_t size) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20U;
  const std::size_t alignment = size >= kHugePage ? kHugePage : kCacheLine;
  size = round_up(std::max<std::size_t>(size, 1), alignment);
  bytes_.reset(static_cast<std::uint8_t*>(std::aligned_alloc(alignment, size)));
  if (!bytes_) {
    throw Error(fmt::format("cannot allocate {} MiB for the model", size >> 20U),
                "Free some memory, or compile the model for a smaller input.");
  }
  if (alignment == kHugePage) madvise(data(), size, MADV_HUGEPAGE);
  std::memset(data(), 0, size);
}

}  // namespace npu
