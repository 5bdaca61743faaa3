// How a thread finds its work, and reads and writes tensors.
#pragma once

#include <cstring>
#include <type_traits>

#include "runtime/devices/cuda/kernels/arguments.h"

#define NPU_DEVICE __device__ __forceinline__
#define NPU_KERNEL extern "C" __global__ __launch_bounds__(kBlockThreads) void

namespace npu::cuda {

using Index = std::uint32_t;
using Quad = std::array<int, kQuad>;

template <typename T>
NPU_DEVICE T* pointer(Address address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the host sends numbers
  return reinterpret_cast<T*>(address);
}

/// Loads data that no thread of the kernel writes. It must be aligned to its size, up to 16 bytes.
template <typename T>
NPU_DEVICE T load(Address array, Index index = 0) {
  const Address address = array + Address{index} * sizeof(T);
  if constexpr (std::is_arithmetic_v<T>) {
    return __ldg(pointer<const T>(address));
  } else {
    using Word = std::conditional_t<sizeof(T) == sizeof(uint2), uint2, uint4>;
    static_assert(sizeof(T) % sizeof(Word) == 0);
    std::array<Word, sizeof(T) / sizeof(Word)> words;
#pragma unroll
    for (Index i = 0; i < words.size(); ++i) words[i] = __ldg(pointer<const Word>(address) + i);
    T value;
    memcpy(static_cast<void*>(&value), &words, sizeof value);
    return value;
  }
}

template <typename T>
NPU_DEVICE T load(const Bases& bases, Stored<T> array, Index index) {
  return load<T>(bases.constants + array.offset, index);
}

NPU_DEVICE Index thread_index() {
  return blockIdx.x * kBlockThreads + threadIdx.x;
}

/// The four neighbouring channels that this thread computes.
struct ThreadQuad {
  NPU_DEVICE explicit ThreadQuad(const Quads& quads)
      : row(thread_index()), exists(row < quads.count), channel(kQuad * quads.in_row.split(row)) {}

  Index row;
  bool exists;
  Index channel;
};

struct PixelPlace {
  NPU_DEVICE PixelPlace(const Pixels& pixels, Index row)
      : image(row),
        x(static_cast<int>(pixels.width.split(image))),
        y(static_cast<int>(pixels.height.split(image))) {}

  Index image;
  int x;
  int y;
};

/// An operand in this block's frame. `Bits` is 0 unless its width is known at compile time.
template <int Bits = 0>
class Elements {
 public:
  NPU_DEVICE Elements(const Bases& bases, const Operand& operand)
      : bases_(bases), operand_(operand), start_(operand.place.address(bases, blockIdx.z)) {}

  [[nodiscard]] NPU_DEVICE int bits() const { return Bits != 0 ? Bits : operand_.bits; }
  [[nodiscard]] NPU_DEVICE int zero_point() const { return operand_.zero_point; }
  [[nodiscard]] NPU_DEVICE Index size(int axis) const { return operand_.axes[axis].size.value; }
  [[nodiscard]] NPU_DEVICE Index channels() const { return size(3); }

  [[nodiscard]] NPU_DEVICE bool has_pixel(int y, int x) const {
    return static_cast<Index>(y) < size(1) && static_cast<Index>(x) < size(2);
  }

  /// The position of a row.
  [[nodiscard]] NPU_DEVICE Index pixel(Index image, Index y, Index x) const {
    return operand_.offset + step(0, image) + step(1, y) + step(2, x);
  }
  [[nodiscard]] NPU_DEVICE Index row(Index index) const {
    const Index x = operand_.axes[2].size.split(index);
    const Index y = operand_.axes[1].size.split(index);
    return pixel(index, y, x);
  }

  /// One element, less the zero point, as every read is.
  [[nodiscard]] NPU_DEVICE int at(Index position, Index channel) const {
    position += step(3, channel);
    if (bits() == 8) return load<std::uint8_t>(start_, position) - zero_point();
    if (bits() == 16) return load<std::uint16_t>(start_, position) - zero_point();
    return load<int>(start_, position) - zero_point();
  }

  /// Four neighbouring channels, with zeros beyond the row's end.
  [[nodiscard]] NPU_DEVICE Quad quad(Index position, Index channel) const {
    Quad values{};
    if (!operand_.has_whole_quads) {
#pragma unroll
      for (int i = 0; i < kQuad; ++i) {
        if (channel + i < channels()) values[i] = at(position, channel + i);
      }
    } else if (channel < channels()) {
      const Index word = (position + channel) / kQuad;
      values = bits() == 8 ? centre(load<std::uint32_t>(start_, word))
                           : centre(load<std::uint64_t>(start_, word));
    }
    return values;
  }

  /// Adds the zero point and saturates. A row that is written has no gaps.
  template <typename T>
  NPU_DEVICE void store(Index position, Index channel, T value) const {
    if (bits() == 8) {
      pointer<std::uint8_t>(start_)[position + channel] = saturate(value);
    } else {
      pointer<std::uint16_t>(start_)[position + channel] = saturate(value);
    }
  }

  /// Skips the channels beyond the row's end. `channel` itself must be inside the row.
  template <typename T>
  NPU_DEVICE void store(Index position, Index channel, const std::array<T, kQuad>& values) const {
    const Index word = (position + channel) / kQuad;
    if (!operand_.has_whole_quads) {
#pragma unroll
      for (int i = 0; i < kQuad; ++i) {
        if (channel + i < channels()) store(position, channel + i, values[i]);
      }
    } else if (bits() == 8) {
      pointer<std::uint32_t>(start_)[word] = pack<std::uint32_t>(values);
    } else {
      pointer<std::uint64_t>(start_)[word] = pack<std::uint64_t>(values);
    }
  }

 private:
  [[nodiscard]] NPU_DEVICE Index step(int axis, Index index) const {
    const Operand::Axis& along = operand_.axes[axis];
    return along.table.offset == 0 ? index * along.stride : load(bases_, along.table, index);
  }

  template <typename T>
  [[nodiscard]] NPU_DEVICE Index saturate(T value) const {
    return static_cast<Index>(std::min<T>(std::max<T>(value + zero_point(), 0), (1 << bits()) - 1));
  }

  template <typename Word>
  [[nodiscard]] NPU_DEVICE Quad centre(Word word) const {
    constexpr int kBits = 8 * sizeof(Word) / kQuad;
    Quad values;
#pragma unroll
    for (int i = 0; i < kQuad; ++i)
      values[i] = static_cast<int>(word >> (kBits * i) & ((1 << kBits) - 1)) - zero_point();
    return values;
  }

  template <typename Word, typename T>
  [[nodiscard]] NPU_DEVICE Word pack(const std::array<T, kQuad>& values) const {
    Word word = 0;
#pragma unroll
    for (int i = 0; i < kQuad; ++i)
      word |= Word{saturate(values[i])} << (8 * sizeof(Word) / kQuad * i);
    return word;
  }

  const Bases& bases_;
  const Operand& operand_;
  Address start_;
};

template <typename Function>
NPU_DEVICE auto make_quad(const Function& function) {
  return std::array<decltype(function(0)), kQuad>{function(0), function(1), function(2),
                                                  function(3)};
}

}  // namespace npu::cuda
