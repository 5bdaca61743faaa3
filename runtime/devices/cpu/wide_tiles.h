// A wide convolution on vector instructions. It is inline, for each instruction set to compile.
//
// Windows are copied out as signed 16-bit numbers. Each weight is split into two signed bytes, so
// that many products can be summed in 32 bits before they go into the 64-bit sum.
#pragma once

#include <algorithm>
#include <cstdint>

#include "runtime/arithmetic/fixed_point.h"
#include "runtime/arithmetic/window_layers.h"
#include "runtime/devices/cpu/tiles.h"

namespace npu::cpu {

inline constexpr int kWidePixels = 8;
/// Pairs of products that surely fit 32 bits.
inline constexpr int kWideRun = 255;
inline constexpr int kWideCentre = 1 << 15;

struct WideLayer {
  const Layer* layer;
  Memory memory;
  bool depthwise;
  std::ptrdiff_t window;    ///< Its values, rounded up to pairs.
  std::ptrdiff_t channels;  ///< Of the output, rounded up to blocks.
  /// By block, pair of inputs, high then low byte, channel, input of the pair. In a depthwise layer
  /// they are whole, by tap and channel.
  const std::int16_t* weights;
  const std::int64_t* corrections;  ///< By channel: what centring the inputs takes from the sum.
};

/// Adds to a tile's sums, by pixel, the products of `pairs` pairs with one block's weights.
using MultiplyWide = void (*)(const WideLayer& wide, const std::int16_t* windows,
                              const std::int16_t* weights, int pairs, std::int64_t* sums);

inline void copy_centred_window(const WideLayer& wide, const Row& row,
                                std::int16_t* __restrict values) {
  const auto& convolution = *std::get_if<Convolution>(&wide.layer->operation);
  const Pixel pixel(row);
  for (int tap_y = 0; tap_y < convolution.rows.size; ++tap_y) {
    for (int tap_x = 0; tap_x < convolution.columns.size; ++tap_x) {
      const int y = convolution.rows.source(pixel.y, tap_y);
      const int x = convolution.columns.source(pixel.x, tap_x);
      for (const View& input : row.inputs) {
        const Tensor& tensor = wide.memory.tensors[input.tensor];
        const int count = input.channels();
        if (has_pixel(input, y, x)) {
          wide.memory.with_elements(input.tensor, [&]<typename T>(const T* elements) {
            const T* source = elements + pixel_offset(input, pixel.image, y, x);
            for (int i = 0; i < count; ++i) {
              values[i] = static_cast<std::int16_t>((sizeof(T) == 1 ? source[i] << 8 : source[i]) -
                                                    kWideCentre);
            }
          });
        } else {
          std::fill_n(values, count, tensor.zero_point * widening(tensor) - kWideCentre);
        }
        values += count;
      }
    }
  }
}

inline void add_depthwise(const std::int16_t* window, const std::int16_t* weights, int taps,
                          int channels, std::int64_t* __restrict sums) {
  for (int tap = 0; tap < taps; ++tap, window += channels, weights += channels) {
    for (int i = 0; i < channels; ++i)
      sums[i] += std::int64_t{std::int32_t{window[i]} * weights[i]};
  }
}

inline void finish_wide_row(const Convolution& convolution, const Row& row,
                            std::int64_t* __restrict sums) {
  const WideKernel& kernel = *std::get_if<WideKernel>(&convolution.kernel);
  const int count = row.length();
  const std::int32_t* residual = load_residual(convolution, row);
  for (int i = 0; i < count; ++i) sums[i] = finish(kernel, sums[i], i, residual[i]);
  row.store([sums](int i) { return sums[i]; });
}

/// Computes up to kWidePixels rows from `first`.
template <MultiplyWide kMultiply>
void convolve_wide_tile(const WideLayer& wide, Scratch& scratch, std::int64_t first, int count) {
  const Layer& layer = *wide.layer;
  const auto& convolution = *std::get_if<Convolution>(&layer.operation);
  const Shape& shape = wide.memory.tensors[layer.output].shape;
  const auto row = [&](int i) {
    return Row{wide.memory, scratch, layer.inputs, layer.output, shape, first + i};
  };
  std::int16_t* windows = scratch.shorts.data();
  std::int64_t* sums = scratch.sums.data();
  for (int i = 0; i < count; ++i) {
    copy_centred_window(wide, row(i), windows + i * wide.window);
    std::copy_n(wide.corrections, wide.channels, sums + i * wide.channels);
    if (!wide.depthwise) continue;
    add_depthwise(windows + i * wide.window, wide.weights,
                  convolution.rows.size * convolution.columns.size, static_cast<int>(shape[3]),
                  sums + i * wide.channels);
  }
  for (std::ptrdiff_t channel = 0; !wide.depthwise && channel < wide.channels;
       channel += kBlockChannels) {
    for (std::ptrdiff_t done = 0; done < wide.window; done += std::ptrdiff_t{2} * kWideRun) {
      kMultiply(wide, windows + done,
                wide.weights + 2 * (channel * wide.window + done * kBlockChannels),
                static_cast<int>(std::min<std::ptrdiff_t>((wide.window - done) / 2, kWideRun)),
                sums + channel);
    }
  }
  for (int i = 0; i < count; ++i) finish_wide_row(convolution, row(i), sums + i * wide.channels);
}

}  // namespace npu::cpu
