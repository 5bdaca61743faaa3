// A picture in someone else's memory, in any of the layouts that cameras and decoders give.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>

namespace npu {

/// Where one of R, G and B, or Y, U and V lies. For 16-bit samples it points at the high byte.
struct Component {
  const std::uint8_t* data = nullptr;
  int pixel_stride = 1;
  std::ptrdiff_t row_stride = 0;
  int x_shift = 0;  ///< 1 where there is one sample for two pixels.
  int y_shift = 0;
  int spare_bits = 0;  ///< The unused top bits of a 16-bit sample: 6 for most 10-bit video.
};

enum class ColorModel : std::uint8_t { kRgb, kYuv, kGray };

struct Colorimetry {
  /// The shares of red and blue in luma. These are BT.601's.
  double red_weight = 0.299;
  double blue_weight = 0.114;
  bool full_range = false;
};

inline constexpr Colorimetry kBt601{};
inline constexpr Colorimetry kBt709{0.2126, 0.0722};
inline constexpr Colorimetry kBt2020{0.2627, 0.0593};

/// Where a stream does not say, GStreamer takes BT.709 above standard definition. So do we.
inline Colorimetry assume_colorimetry(int height) {
  return height > 576 ? kBt709 : kBt601;
}

struct Rectangle {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;

  bool operator==(const Rectangle&) const = default;
};

/// How many square pixels a side of stored ones stands for.
inline int stretched_side(int side, double stretch) {
  return static_cast<int>(std::clamp(std::nearbyint(side * stretch), 1.0, 1e9));
}

struct Frame {
  ColorModel model = ColorModel::kRgb;
  std::array<Component, 3> components;  ///< Only the first for grey.
  Rectangle area;                       ///< The picture, in the pixels of the components.
  Colorimetry colorimetry;              ///< For YUV.
  bool has_16_bits = false;             ///< Each sample's low byte comes before its high one.
  double stretch_x = 1;                 ///< A stored pixel's width, in square pixels.
  double stretch_y = 1;

  /// The size in square pixels, which is what detections are measured in.
  [[nodiscard]] int width() const { return stretched_side(area.width, stretch_x); }
  [[nodiscard]] int height() const { return stretched_side(area.height, stretch_y); }

  [[nodiscard]] int count_components() const { return model == ColorModel::kGray ? 1 : 3; }

  /// A frame of packed RGB or BGR, three bytes a pixel.
  static Frame packed(const std::uint8_t* data, int width, int height, std::ptrdiff_t row_stride,
                      bool blue_first) {
    const auto component = [&](int index) { return Component{data + index, 3, row_stride}; };
    return {ColorModel::kRgb,
            {component(blue_first ? 2 : 0), component(1), component(blue_first ? 0 : 2)},
            {0, 0, width, height},
            {}};
  }
};

}  // namespace npu
