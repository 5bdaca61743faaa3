// How kernels are told where things lie. The host fills these in, and the GPU reads them.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace npu::cuda {

/// An address in the GPU's memory.
using Address = std::uint64_t;

inline constexpr int kWarpThreads = 32;
inline constexpr int kBlockWarps = 4;
inline constexpr int kBlockThreads = kBlockWarps * kWarpThreads;
/// Most threads compute this many neighbouring channels.
inline constexpr int kQuad = 4;
/// The widest load, to which all that is stored is aligned.
inline constexpr int kChunkBytes = 16;

/// Every kernel's first argument. The second holds only offsets from these, and so stays the same
/// when memory grows. The third axis of a grid counts the frames of the batch.
struct Bases {
  Address tensors = 0;
  Address constants = 0;
  Address slots = 0;
  std::uint32_t capacity = 1;  ///< How many frames the tensors have room for.
};

/// Where a tensor lies. The frames of a batch follow each other.
struct Place {
  std::uint32_t offset = 0;       ///< In chunks, at a capacity of one frame.
  std::uint32_t frame_bytes = 0;  ///< 0 for a constant.

  [[nodiscard]] constexpr Address among_tensors(const Bases& bases, std::uint32_t frame) const {
    const std::uint32_t unit = bases.capacity * kChunkBytes;
    return bases.tensors + Address{offset} * unit + Address{frame} * frame_bytes;
  }
  [[nodiscard]] constexpr Address address(const Bases& bases, std::uint32_t frame) const {
    return frame_bytes == 0 ? bases.constants + Address{offset} * kChunkBytes
                            : among_tensors(bases, frame);
  }
};

/// An array among the constants.
template <typename T>
struct Stored {
  std::uint32_t offset = 0;  ///< In bytes. 0 where there is none.
};

/// Divides numbers below 2^31 by multiplying, since a GPU has no instruction that divides.
struct Divisor {
  std::uint32_t value = 1;
  std::uint32_t magic = 1;
  std::uint32_t shift = 0;

  static constexpr Divisor of(std::int64_t number) {
    const auto value = static_cast<std::uint32_t>(number);
    const std::uint32_t shift = 31 + std::bit_width(value - 1);
    return {value, static_cast<std::uint32_t>((std::uint64_t{1} << shift) / value + 1), shift};
  }

  /// Divides `number` in place, and returns the remainder.
  constexpr std::uint32_t split(std::uint32_t& number) const {
    const auto quotient = static_cast<std::uint32_t>(std::uint64_t{number} * magic >> shift);
    const std::uint32_t remainder = number - quotient * value;
    number = quotient;
    return remainder;
  }
};

/// A view with four axes. Positions add up modulo 2^32, which lets a stride be negative.
struct Operand {
  struct Axis {
    Divisor size;
    std::uint32_t stride = 0;
    Stored<std::uint32_t> table;
  };

  Place place;
  std::uint32_t offset = 0;
  std::array<Axis, 4> axes;
  int bits = 8;
  int zero_point = 0;
  bool has_whole_quads = false;  ///< Every quad of every row is one aligned word.
};

}  // namespace npu::cuda
