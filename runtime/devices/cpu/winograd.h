// A narrow 3×3 convolution by Winograd's F(4×4, 3×3), which takes a quarter of the products.
//
// A block of 4×4 outputs reads 6×6 inputs. Those and the weights are each transformed into 36
// points, which are multiplied point by point, summed over the channels, and transformed back. With
// the weights' transform scaled to integers, every point fits 16 bits, and the result is 576 times
// the direct sum, modulo 2^32. That factor is 9 × 2^6, and 9 has an inverse there. So the sums are
// exact wherever they fit 26 bits.
#pragma once

#include <memory>
#include <vector>

#include "runtime/devices/cpu/tiles.h"
#include "runtime/format/layer.h"
#include "runtime/support/aligned_bytes.h"
#include "runtime/support/rounding.h"

namespace npu::cpu {

inline constexpr int kBlockSide = 4;
inline constexpr int kBlockPixels = kBlockSide * kBlockSide;
inline constexpr int kPointsSide = kBlockSide + 2;
inline constexpr int kPoints = kPointsSide * kPointsSide;
inline constexpr std::uint32_t kInverseOfNine = 0x38E38E39;
inline constexpr int kExactSumBits = 26;

/// The transformed weights, which take eight times the room of the layer's own.
struct WinogradWeights {
  /// Null for a layer that does not suit, or would gain nothing.
  static std::unique_ptr<const WinogradWeights> pack(const Layer& layer,
                                                     std::span<const Tensor> tensors);

  /// A row has one point of one block: a word for each channel, and each input starts on a vector.
  std::vector<int> input_vectors;
  int steps = 0;  ///< The pairs of words in a row that are multiplied.
  /// By panel, point and step, each of which is as in a dense medium layer with swapped quads.
  AlignedBytes weights;
  /// For each input, a pixel of its zero point.
  std::vector<AlignedBytes> padding;

  [[nodiscard]] std::ptrdiff_t row_size() const {
    return std::ptrdiff_t{2} * round_up(2 * steps, kBlockChannels);
  }
  [[nodiscard]] std::ptrdiff_t point_size() const {
    return std::ptrdiff_t{steps} * kStepBytes * kBlockChannels;
  }
};

/// Some blocks, as a kernel gets them.
struct WinogradBlocks {
  int count = 0;
  std::uint8_t* const* inputs = nullptr;     ///< By block, input and point.
  std::uint8_t* const* outputs = nullptr;    ///< By block and pixel.
  std::uint8_t* const* residuals = nullptr;  ///< The same.
  /// Room for rows_size() and, behind that, for sums_size(). It starts on a cache line.
  std::uint8_t* scratch = nullptr;

  /// The distance between two points' rows is an odd number of cache lines, so that the points of
  /// a block fall into different sets of the cache.
  [[nodiscard]] std::ptrdiff_t point_stride(const WinogradWeights& weights) const {
    return round_up<std::ptrdiff_t>(count * weights.row_size(), kCacheLine) | kCacheLine;
  }
  [[nodiscard]] std::ptrdiff_t rows_size(const WinogradWeights& weights) const {
    return kPoints * point_stride(weights);
  }
  [[nodiscard]] std::ptrdiff_t sums_size() const {
    return std::ptrdiff_t{count} * kPoints * kBlockChannels * std::ptrdiff_t{sizeof(std::int32_t)};
  }
};

}  // namespace npu::cpu
