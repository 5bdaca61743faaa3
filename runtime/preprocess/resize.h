// Bilinear resizing of one component, a row at a time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace npu {

inline constexpr int kResizeBits = 11;
inline constexpr int kResizeOne = 1 << kResizeBits;

/// Interpolates two samples, with kResizeBits fraction bits. `weight` is the second's share.
constexpr int blend(int first, int second, int weight) {
  return first * (kResizeOne - weight) + second * weight;
}

/// The output sample, from the blend() of each of two rows.
constexpr std::uint8_t resized_sample(int upper, int lower, int weight) {
  return static_cast<std::uint8_t>((blend(upper, lower, weight) + kResizeOne * kResizeOne / 2) >>
                                   (2 * kResizeBits));
}

/// Two neighbouring samples, as offsets in bytes, and the second's share.
struct Tap {
  std::ptrdiff_t first;
  std::ptrdiff_t second;
  int weight;
};

/// One axis of one component, and the size that it is resized to.
struct ResizeAxis {
  int start;
  int size;
  int shift;
  std::ptrdiff_t stride;
  int resized;

  /// Pixel centres map to pixel centres, and subsampled chroma lies midway between its pixels.
  [[nodiscard]] Tap tap(int index) const;
  bool operator==(const ResizeAxis&) const = default;
};

/// The taps of a row's outputs. For vector kernels, they are also in groups of four outputs, whose
/// samples byte shuffles pick from a few windows of 16 bytes.
struct Columns {
  static constexpr int kGroup = 4;
  /// Puts each output's two samples into two 16-bit lanes. An index of 128 gives 0.
  using Shuffle = std::array<std::uint8_t, 16>;
  struct Group {
    std::array<std::int16_t, std::size_t{2} * kGroup> weights;
    std::ptrdiff_t start;  ///< Of the first window. None reaches beyond the row's samples.
  };

  /// Computes the taps of `count` outputs from `first`.
  void assign(const ResizeAxis& axis, int first, int count);

  std::vector<Tap> taps;
  int windows = 0;  ///< Per group. 0 where the row is short or reversed, or its samples far apart.
  std::vector<Group> groups;  ///< An even number. The last outputs may be repeats.
  std::vector<Shuffle> shuffles;
};

/// Vector kernels may write this many samples past the end.
inline constexpr int kResizeSlack = 2 * Columns::kGroup;

void resize_row(const std::uint8_t* data, const Tap& row, const Columns& columns,
                std::uint8_t* samples);

/// For 16-bit samples with `spare_bits` unused at the top. It takes the first 8 that are in use.
void resize_deep_row(const std::uint8_t* data, int spare_bits, const Tap& row,
                     const Columns& columns, std::uint8_t* samples);

}  // namespace npu
