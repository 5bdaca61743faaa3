#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>

namespace npu {

/// Some parts of a picture, as a grid of bits over it.
class Region {
 public:
  static constexpr int kSide = 64;

  /// Adds a rectangle, whose sides are fractions of the picture. It may reach outside.
  void add(float left, float top, float right, float bottom) {
    const auto cell = [](float fraction) {
      return fraction > 0 ? static_cast<unsigned>(std::min(fraction * kSide, kSide - 1.0F)) : 0;
    };
    constexpr std::uint64_t kAll = ~std::uint64_t{0};
    const std::uint64_t columns = (kAll << cell(left)) & (kAll >> (kSide - 1 - cell(right)));
    for (unsigned y = cell(top); y <= cell(bottom); ++y) rows_[y] |= columns;
  }

  void add(const Region& other) {
    std::ranges::transform(rows_, other.rows_, rows_.begin(), std::bit_or{});
  }

  /// The grid's row through the middle of one of a map's rows. Its lowest bit is the left edge.
  [[nodiscard]] std::uint64_t row(std::int64_t y, std::int64_t height) const {
    return rows_[(2 * y + 1) * kSide / (2 * height)];
  }

  /// The first of a map's columns that lies in the grid's column.
  static std::int64_t first_pixel(int column, std::int64_t width) {
    return (column * width + kSide / 2) / kSide;
  }

 private:
  std::array<std::uint64_t, kSide> rows_{};
};

/// Where in a picture small changes matter.
struct Focus {
  Region near;       ///< Thresholds are lower here.
  Region exact;      ///< Nothing is held back here.
  double light = 1;  ///< All thresholds are multiplied by this, which is less in a dark picture.
};

}  // namespace npu
