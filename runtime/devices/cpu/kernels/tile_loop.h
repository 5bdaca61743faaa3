// The loops of a narrow or medium convolution, for each instruction set to fill in with its `Tile`.
//
// A Tile holds the sums of kPixels pixels and kChannels channels. add<T>() takes one step over
// elements of the type T, whose weights are kStepSize bytes, and add_bundle<T>() takes kBundle
// steps.
#pragma once

#include "runtime/devices/cpu/tiles.h"

namespace npu::cpu {

/// The microkernel's index: 0 dense narrow, 1 depthwise narrow, 2 dense medium, 3 depthwise medium.
inline int kind_of(const Epilogue& epilogue) {
  return (epilogue.is_medium ? 2 : 0) + (epilogue.is_depthwise ? 1 : 0);
}

/// Goes through one input's steps.
template <typename T, typename Tile, typename Pixels>
[[gnu::always_inline]] inline void add_steps(Tile& sums, const Pixels& pixels,
                                             const InputSteps& counts, const std::int32_t*& offset,
                                             const std::int8_t*& weights) {
  if constexpr (Tile::kBundle > 1) {
    for (const std::int32_t* end = offset + std::ptrdiff_t{counts.bundles} * Tile::kBundle;
         offset != end; offset += Tile::kBundle) {
      sums.template add_bundle<T>(pixels, offset, weights);
      weights += Tile::kBundle * Tile::kStepSize;
    }
  }
  for (const std::int32_t* end = offset + counts.singles; offset != end; ++offset) {
    sums.template add<T>(pixels, *offset, weights);
    weights += Tile::kStepSize;
  }
}

/// Goes through the windows of a tile. `inputs` are its pixels' addresses in the first input, and
/// `stride` leads to those in the next.
template <typename Tile>
[[gnu::always_inline]] inline void add_windows(Tile& sums, const Panel& panel, bool in_patches,
                                               std::uint8_t* const* inputs, std::ptrdiff_t stride) {
  const std::int8_t* weights = panel.weights;
  const std::int32_t* offset = panel.offsets[in_patches ? 1 : 0];
  for (const InputSteps& counts : panel.input_steps) {
    std::array<const std::uint8_t*, Tile::kPixels> pixels{};
#pragma GCC unroll 8
    for (int i = 0; i < Tile::kPixels; ++i) pixels[i] = inputs[i];
    inputs += stride;
    if constexpr (Tile::kIsMedium) {
      if (counts.element_size == 2) {
        add_steps<std::uint16_t>(sums, pixels, counts, offset, weights);
        continue;
      }
    }
    add_steps<std::uint8_t>(sums, pixels, counts, offset, weights);
  }
}

/// Finishes each tile from its registers.
template <typename Tile>
[[gnu::always_inline]] inline void loop_over_tiles(const Epilogue& epilogue, const Panel& panel,
                                                   const Tiles& tiles) {
  const typename Tile::VectorEpilogue vector_epilogue(epilogue, panel);
  const std::ptrdiff_t stride = tiles.stride;
  std::uint8_t* const* addresses = tiles.addresses;
  for (int left = tiles.pixels; left > 0; left -= Tile::kPixels, addresses += Tile::kPixels) {
    Tile sums(panel);
    add_windows(sums, panel, tiles.in_patches, addresses + Tiles::kFirstInput * stride, stride);
    sums.finish(vector_epilogue, addresses + Tiles::kResidual * stride, addresses);
  }
}

/// The innermost loop alone, on operands that stay in the first-level cache. Returns its MACs.
template <typename Tile>
[[gnu::always_inline]] inline std::int64_t spin_tile(int rounds) {
  static constexpr std::array<std::int32_t, 4> kOffsets{};
  alignas(64) static constexpr std::array<std::int8_t, 1024> kZeros{};
  const Panel panel;
  Tile sums(panel);
  std::array<const std::uint8_t*, Tile::kPixels> pixels{};
  const std::int8_t* weights = kZeros.data();
  pixels.fill(reinterpret_cast<const std::uint8_t*>(weights));
#pragma GCC unroll 8
  for (const std::uint8_t*& pixel : pixels) asm volatile("" : "+r"(pixel));
  for (int round = 0; round < rounds; ++round) {
    asm volatile("" : "+r"(weights) : : "memory");  // The compiler must not know what is there.
    if constexpr (Tile::kBundle > 1) {
      sums.template add_bundle<std::uint8_t>(pixels, kOffsets.data(), weights);
    } else {
      sums.template add<std::uint8_t>(pixels, 0, weights);
    }
  }
  const Tile kept = sums;
  asm volatile("" : : "m"(kept));
  return std::int64_t{rounds} * Tile::kBundle * kStepBytes * Tile::kChannels * Tile::kPixels;
}

}  // namespace npu::cpu
