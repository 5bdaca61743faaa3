// Colour conversion in fixed point. It is inline, for each instruction set to compile.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "runtime/format/model.h"
#include "runtime/preprocess/frame.h"

namespace npu {

inline constexpr int kColorBits = 13;

constexpr std::int16_t color_weight(double value) {
  // NOLINTNEXTLINE(*-roundings): the value is positive
  return static_cast<std::int16_t>(value * (1 << kColorBits) + 0.5);
}

constexpr std::uint8_t color_byte(int value) {
  const auto whole = static_cast<std::int16_t>((value + (1 << (kColorBits - 1))) >> kColorBits);
  return static_cast<std::uint8_t>(std::min<std::int16_t>(std::max<std::int16_t>(whole, 0), 255));
}

constexpr std::uint8_t grey_of(std::uint8_t red, std::uint8_t green, std::uint8_t blue) {
  return color_byte(color_weight(0.299) * red + color_weight(0.587) * green +
                    color_weight(0.114) * blue);
}

struct YuvWeights {
  int black = 0;
  std::int16_t from_y = 0;
  std::int16_t red_from_v = 0;
  std::int16_t green_from_u = 0;
  std::int16_t green_from_v = 0;
  std::int16_t blue_from_u = 0;

  static constexpr YuvWeights of(const Colorimetry& colors) {
    const double red = colors.red_weight;
    const double blue = colors.blue_weight;
    const double chroma = colors.full_range ? 2.0 : 2.0 * 255 / 224;
    return {colors.full_range ? 0 : 16,
            color_weight(colors.full_range ? 1.0 : 255.0 / 219),
            color_weight(chroma * (1 - red)),
            color_weight(chroma * (1 - blue) * blue / (1 - red - blue)),
            color_weight(chroma * (1 - red) * red / (1 - red - blue)),
            color_weight(chroma * (1 - blue))};
  }

  [[nodiscard]] constexpr std::array<std::uint8_t, 3> to_rgb(std::uint8_t y, std::uint8_t u,
                                                             std::uint8_t v) const {
    const int luma = static_cast<std::int16_t>(y - black) * from_y;
    const auto blue = static_cast<std::int16_t>(u - 128);
    const auto red = static_cast<std::int16_t>(v - 128);
    return {color_byte(luma + red_from_v * red),
            color_byte(luma - green_from_u * blue - green_from_v * red),
            color_byte(luma + blue_from_u * blue)};
  }
};

/// YuvWeights::to_rgb() in 16 bits, of which a vector holds twice as many. Each weight is two
/// digits.
inline void yuv_to_rgb(const Colorimetry& colors, std::uint8_t* __restrict y_to_r,
                       std::uint8_t* __restrict u_to_g, std::uint8_t* __restrict v_to_b,
                       int count) {
  constexpr int kLowBits = 7;
  constexpr int kHighBits = kColorBits - kLowBits;
  struct Digits {
    std::int16_t high;
    std::int16_t low;

    [[nodiscard]] Digits plus(Digits weight, int value) const {
      return {static_cast<std::int16_t>(high + weight.high * value),
              static_cast<std::int16_t>(low + weight.low * value)};
    }
  };
  const auto split = [](int weight) {
    const int high = (weight + (1 << (kLowBits - 1))) >> kLowBits;
    return Digits{static_cast<std::int16_t>(high),
                  static_cast<std::int16_t>(weight - (high << kLowBits))};
  };
  // Sums count from mid-grey, since they would not fit otherwise.
  constexpr Digits kStart{(1 << (kHighBits - 1)) - (128 << kHighBits), 0};
  const auto to_byte = [](Digits sum) {
    const auto whole = static_cast<std::int16_t>(
        (static_cast<std::int16_t>(sum.high + (sum.low >> kLowBits)) >> kHighBits) + 128);
    return static_cast<std::uint8_t>(std::min<std::int16_t>(std::max<std::int16_t>(whole, 0), 255));
  };
  const YuvWeights weights = YuvWeights::of(colors);
  const Digits from_y = split(weights.from_y);
  const Digits red_from_v = split(weights.red_from_v);
  const Digits green_from_u = split(-weights.green_from_u);
  const Digits green_from_v = split(-weights.green_from_v);
  const Digits blue_from_u = split(weights.blue_from_u);
  for (int i = 0; i < count; ++i) {
    const Digits luma = kStart.plus(from_y, y_to_r[i] - weights.black);
    const int u = u_to_g[i] - 128;
    const int v = v_to_b[i] - 128;
    y_to_r[i] = to_byte(luma.plus(red_from_v, v));
    u_to_g[i] = to_byte(luma.plus(green_from_u, u).plus(green_from_v, v));
    v_to_b[i] = to_byte(luma.plus(blue_from_u, u));
  }
}

/// Turns `count` samples of each of the frame's components, which lie one after the other in
/// `planes`, into pixels of the model's colour order. It overwrites the planes.
inline void convert_colors(const Frame& frame, ColorOrder order, std::uint8_t* planes, int count,
                           std::uint8_t* __restrict pixels) {
  const std::ptrdiff_t gap = frame.model == ColorModel::kGray ? 0 : count;
  std::uint8_t* red = planes;
  std::uint8_t* green = red + gap;
  std::uint8_t* blue = green + gap;
  if (frame.model == ColorModel::kYuv) yuv_to_rgb(frame.colorimetry, red, green, blue, count);
  if (order == ColorOrder::kGray) {
    for (int i = 0; i < count; ++i) pixels[i] = grey_of(red[i], green[i], blue[i]);
    return;
  }
  if (order == ColorOrder::kBgr) std::swap(red, blue);
  for (int i = 0; i < count; ++i, pixels += 3) {
    pixels[0] = red[i];
    pixels[1] = green[i];
    pixels[2] = blue[i];
  }
}

inline void swap_red_and_blue(const std::uint8_t* source, int count,
                              std::uint8_t* __restrict pixels) {
  for (int i = 0; i < count; ++i, source += 3, pixels += 3) {
    pixels[0] = source[2];
    pixels[1] = source[1];
    pixels[2] = source[0];
  }
}

}  // namespace npu
