// A wide convolution on vector instructions. It is inline, for each instruction set to compile.
//
// Windows are copied out as signed 16-bit numbers. Each weight is split into two signed bytes, so
// that many products can be summed in 32 bits before they go into the 64-bit sum.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "runtime/arithmetic/fixed_point.h"
#include "runtime/arithmetic/window_layers.h"
#include "runtime/devices/cpu/kernels/double_factor.h"
#include "runtime/devices/cpu/tiles.h"

namespace npu::cpu {

inline constexpr int kWidePixels = 8;
/// This many pairs of products can be summed in 32 bits without overflow.
inline constexpr int kWideRun = 255;
inline constexpr int kWideCentre = 1 << 15;

struct WideStrides {
  std::ptrdiff_t window;    ///< Values in a window, rounded up to pairs.
  std::ptrdiff_t channels;  ///< Output channels, rounded up to blocks.
};

/// Puts the weight of a window's value `k` into one lane of a block's weights.
inline void pack_wide_weight(int weight, std::ptrdiff_t k, std::ptrdiff_t lane,
                             std::int16_t* block) {
  std::int16_t* high = block + 2 * ((k - k % 2) * kBlockChannels + lane) + k % 2;
  *high = static_cast<std::int16_t>((weight + 128) >> 8);
  high[std::ptrdiff_t{2} * kBlockChannels] = static_cast<std::int16_t>(weight - 256 * *high);
}

/// Neighbouring values of a window: one tap of one input or, in a run, several.
struct WidePiece {
  const View* input;
  int tap_y;
  int tap_x;
  int first_channel;    ///< The input's first channel, among those of all inputs.
  std::int64_t offset;  ///< In the tensor, for a window that starts at the view's first pixel.
  int count;
};

struct WideLayer : WideStrides {
  const Layer* layer;
  Memory memory;
  bool depthwise;
  /// Ordered by block, pair of the window's values, high then low byte, channel, input of the pair.
  /// A depthwise layer's weights are whole, have 32 bits, and go by tap and channel of a block.
  const std::int16_t* weights;
  /// The bias, less what centring the inputs adds to the sum. It is laid out as a tile's sums are.
  const std::int64_t* bias;
  /// The four numbers of a DoubleFactor, and the gains, by the tile's pixel and real channel.
  std::array<const double*, 4> factors;
  const std::int32_t* gains;          ///< Null for a kernel without gains.
  std::span<const WidePiece> pieces;  ///< In the order of the copied window.
  /// The pieces, joined where they follow each other in memory. Empty unless all inputs take the
  /// same even steps through one tensor.
  std::span<const WidePiece> runs;
};

/// Adds to a tile's sums, by pixel, the products of `pairs` pairs with one block's weights.
using MultiplyWide = void (*)(const WideStrides& wide, const std::int16_t* windows,
                              const std::int16_t* weights, int pairs, std::int64_t* sums);

template <typename T>
void centre_values(const T* source, std::ptrdiff_t count, std::int16_t* __restrict values) {
  // Short runs are the rule, so they go in whole vectors, and may read and write past their end.
  for (; count > 0; count -= kBlockChannels, source += kBlockChannels, values += kBlockChannels) {
    using Source [[gnu::vector_size(sizeof(T) * kBlockChannels)]] = T;
    using Words [[gnu::vector_size(2 * kBlockChannels)]] = std::uint16_t;
    Source read;
    std::memcpy(&read, source, sizeof read);
    const Words words =
        (__builtin_convertvector(read, Words) << (sizeof(T) == 1 ? 8 : 0)) ^ kWideCentre;
    std::memcpy(values, &words, sizeof words);
  }
}

/// Copies the windows of `count` pixels of one row. Returns false instead if any meets padding.
inline bool copy_inner_windows(const WideLayer& wide, const Convolution& convolution,
                               const Pixel& pixel, int count, std::int16_t* windows) {
  const View& input = wide.layer->inputs[0];
  const int top = convolution.rows.source(pixel.y, 0);
  const int left = convolution.columns.source(pixel.x, 0);
  if (wide.runs.empty() || !has_pixel(input, top, left) ||
      !has_pixel(input, top + convolution.rows.extent() - 1,
                 convolution.columns.source(pixel.x + count - 1, convolution.columns.size - 1)))
    return false;
  const std::int64_t step = std::int64_t{convolution.columns.stride} * input.axes[2].stride;
  wide.memory.with_elements(
      input.tensor, [&, runs = wide.runs, window = wide.window](const auto* elements) {
        const std::int64_t start = pixel_offset(input, pixel.image, top, left) - input.offset;
        for (std::ptrdiff_t i = 0, end = count; i < end; ++i) {
          std::int16_t* values = windows + i * window;
          for (const WidePiece& run : runs) {
            centre_values(elements + (start + i * step + run.offset), run.count, values);
            values += run.count;
          }
        }
      });
  return true;
}

inline void copy_window_by_pieces(const WideLayer& wide, const Convolution& convolution,
                                  const Pixel& pixel, std::int16_t* values) {
  for (const WidePiece& piece : wide.pieces) {
    const int y = convolution.rows.source(pixel.y, piece.tap_y);
    const int x = convolution.columns.source(pixel.x, piece.tap_x);
    const Tensor& tensor = wide.memory.tensors[piece.input->tensor];
    if (has_pixel(*piece.input, y, x)) {
      wide.memory.with_elements(piece.input->tensor, [&](const auto* elements) {
        centre_values(elements + pixel_offset(*piece.input, pixel.image, y, x), piece.count,
                      values);
      });
    } else {
      std::fill_n(values, piece.count, tensor.zero_point * widening(tensor.bits) - kWideCentre);
    }
    values += piece.count;
  }
}

inline void copy_centred_windows(const WideLayer& wide, const Convolution& convolution,
                                 const Row& row, int count, std::int16_t* windows) {
  Pixel pixel(row);
  if (pixel.x + count <= row.shape[2] &&
      copy_inner_windows(wide, convolution, pixel, count, windows))
    return;
  for (; count > 0; --count, pixel.advance(row.shape), windows += wide.window) {
    if (!copy_inner_windows(wide, convolution, pixel, 1, windows))
      copy_window_by_pieces(wide, convolution, pixel, windows);
  }
}

/// Sums the products modulo 2^32, and also their upper halves, which tell what that has lost.
inline void add_depthwise(const WideLayer& wide, const std::int16_t* window, int taps, int channels,
                          std::int64_t* __restrict sums) {
  const auto* all_weights = reinterpret_cast<const std::int32_t*>(wide.weights);
  for (std::ptrdiff_t first = 0; first < channels; first += kBlockChannels) {
    std::array<std::uint32_t, kBlockChannels> wrapped{};
    std::array<std::int32_t, kBlockChannels> upper{};
    const std::int16_t* values = window + first;
    const std::int32_t* weights = all_weights + first;
    for (int tap = 0; tap < taps; ++tap, values += channels, weights += wide.channels) {
#pragma GCC unroll 1
      for (int i = 0; i < kBlockChannels; ++i) {
        const std::int32_t product = values[i] * weights[i];
        wrapped[i] += product;
        upper[i] += product >> 16;
      }
    }
#pragma GCC unroll 1
    for (int i = 0; i < kBlockChannels; ++i) {
      sums[first + i] += (std::int64_t{upper[i]} << 16) +
                         (wrapped[i] - (static_cast<std::uint32_t>(upper[i]) << 16));
    }
  }
}

/// fixed_point.h's finish(), one step at a time for the whole tile, so that each loop vectorizes.
inline void finish_wide_tile(const WideLayer& wide, const Convolution& convolution, Row row,
                             int rows) {
  const WideKernel& kernel = *std::get_if<WideKernel>(&convolution.kernel);
  std::int64_t* __restrict sums = row.scratch.sums.data();
  std::int32_t* __restrict values = row.scratch.first.data();
  const std::ptrdiff_t length = row.length();
  const std::ptrdiff_t count = rows * length;
  for (std::ptrdiff_t i = 1; length < wide.channels && i < rows; ++i)
    std::memmove(sums + i * length, sums + i * wide.channels, length * sizeof *sums);
  const auto [high, low, unit, limit] = wide.factors;
  const int origin = kernel.origin;
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    const int scaled = scale_double(to_double(sums[i]), {high[i], low[i], unit[i], limit[i]});
    values[i] = std::min(std::max(scaled + origin, 0), kKnotPositions - 1);
  }
  // Vectors gather slowly, so both knots of a position are fetched as one number, into its sum's
  // place.
  const std::int32_t* table = kernel.knots.data();
#pragma GCC unroll 8
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    std::int64_t both = 0;
    std::memcpy(&both, table + (static_cast<unsigned>(values[i]) >> kKnotBits), sizeof both);
    asm("" : "+r"(both));  // Keeps the compiler from gathering after all.
    sums[i] = both;
  }
  for (std::ptrdiff_t i = 0; i < count; ++i)
    values[i] = interpolate(static_cast<int>(sums[i]), static_cast<int>(sums[i] >> 32), values[i]);
  if (const std::int32_t* __restrict gains = wide.gains) {
    for (std::ptrdiff_t i = 0; i < count; ++i) values[i] = amplify(values[i], gains[i]);
  }
  if (!convolution.residual) {
    row.memory.store(row.output, row.index * length, static_cast<int>(count), [values](int i) {
      return (values[i] + (1 << (kFractionBits - 1))) >> kFractionBits;
    });
    return;
  }
  for (const std::int32_t* own = values; rows-- > 0; ++row.index, own += length) {
    row.store([own, residual = load_residual(convolution, row), factor = kernel.residual_factor](
                  int i) { return add_wide_residual(own[i], residual[i], factor); });
  }
}

/// Computes up to kWidePixels rows from `first`.
template <MultiplyWide kMultiply>
void convolve_wide_tile(const WideLayer& wide, Scratch& scratch, std::int64_t first, int count) {
  const Layer& layer = *wide.layer;
  const auto& convolution = *std::get_if<Convolution>(&layer.operation);
  const Shape& shape = wide.memory.tensors[layer.output].shape;
  const Row row{wide.memory, scratch, layer.inputs, layer.output, shape, first};
  std::int16_t* windows = scratch.shorts.data();
  std::int64_t* sums = scratch.sums.data();
  std::copy_n(wide.bias, kWidePixels * wide.channels, sums);
  copy_centred_windows(wide, convolution, row, count, windows);
  for (int i = 0; wide.depthwise && i < count; ++i) {
    add_depthwise(wide, windows + i * wide.window, convolution.rows.size * convolution.columns.size,
                  static_cast<int>(shape[3]), sums + i * wide.channels);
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
  finish_wide_tile(wide, convolution, row, count);
}

}  // namespace npu::cpu
