#include "runtime/preprocess/preprocessor.h"

#include <algorithm>
#include <cstring>

#include "runtime/preprocess/color.h"
#include "runtime/support/aligned_bytes.h"
#include "runtime/support/error.h"

namespace npu {
namespace {

using Tap = Preprocessor::Tap;

constexpr int kWeightBits = 11;
constexpr int kOne = 1 << kWeightBits;
constexpr int kRowsPerTask = 16;

/// One axis of one component, and the size that it is resized to.
struct Span {
  int start;
  int size;
  int shift;
  std::ptrdiff_t stride;
  int resized;

  /// Pixel centres map to pixel centres, and subsampled chroma lies midway between its pixels.
  [[nodiscard]] Tap tap(int index) const {
    const double pixel = start + (index + 0.5) * size / resized;
    const int first = start >> shift;
    const int last = (start + size - 1) >> shift;
    const double sample = std::clamp<double>(pixel / (1 << shift) - 0.5, first, last);
    const std::int64_t fixed = (static_cast<std::int64_t>(sample * 2 * kOne) + 1) / 2;
    const std::int64_t whole = fixed >> kWeightBits;
    return {whole * stride, std::min<std::int64_t>(whole + 1, last) * stride,
            static_cast<int>(fixed & (kOne - 1))};
  }
};

void resize_row(const std::uint8_t* data, const Tap& row, const std::vector<Tap>& columns,
                std::uint8_t* __restrict samples) {
  const auto blend = [](const std::uint8_t* line, const Tap& column) {
    return line[column.first] * (kOne - column.weight) + line[column.second] * column.weight;
  };
  const std::uint8_t* upper = data + row.first;
  const std::uint8_t* lower = data + row.second;
  const int weight = row.weight;
  if (weight == 0) {
    for (const Tap& column : columns) {
      *samples++ = static_cast<std::uint8_t>((blend(upper, column) + kOne / 2) >> kWeightBits);
    }
    return;
  }
  for (const Tap& column : columns) {
    const int sum = blend(upper, column) * (kOne - weight) + blend(lower, column) * weight;
    *samples++ = static_cast<std::uint8_t>((sum + kOne * kOne / 2) >> (2 * kWeightBits));
  }
}

int count_components(const Frame& frame) {
  return frame.model == ColorModel::kGray ? 1 : 3;
}

/// The first byte of the frame, if its rows are already the model's pixels.
const std::uint8_t* find_ready_pixels(const Frame& frame, const Fit& fit, ColorOrder order) {
  if (fit.placed.width != frame.area.width || fit.placed.height != frame.area.height ||
      frame.model != ColorModel::kRgb || order == ColorOrder::kGray) {
    return nullptr;
  }
  const Component& first = frame.components[order == ColorOrder::kRgb ? 0 : 2];
  const Component& last = frame.components[order == ColorOrder::kRgb ? 2 : 0];
  const bool ready = first.pixel_stride == 3 && frame.components[1].data == first.data + 1 &&
                     last.data == first.data + 2;
  return ready ? first.data : nullptr;
}

}  // namespace

Preprocessor::Preprocessor(const Preprocessing& steps, ThreadPool& pool)
    : steps_(steps),
      pool_(pool),
      planes_(pool.threads(), std::vector<std::uint8_t>(std::size_t{3} * steps.width)) {
  for (std::vector<Tap>& taps : columns_) taps.reserve(steps.width);
}

Fit Preprocessor::run(const Frame& frame, std::uint8_t* pixels) {
  const Rectangle& area = frame.area;
  if (area.width < 1 || area.height < 1) {
    throw Error(fmt::format("the picture is {}×{} pixels", area.width, area.height),
                "Give one that is not empty.");
  }
  const Fit fit = fit_picture(steps_, area.width, area.height);
  visible_ = {std::max(fit.placed.x, 0), std::max(fit.placed.y, 0),
              std::min(fit.placed.width, steps_.width), std::min(fit.placed.height, steps_.height)};
  for (int i = 0; i < count_components(frame); ++i) {
    const Component& component = frame.components[i];
    const Span span{area.x, area.width, component.x_shift, component.pixel_stride,
                    fit.placed.width};
    columns_[i].resize(visible_.width);
    for (int x = 0; x < visible_.width; ++x)
      columns_[i][x] = span.tap(visible_.x + x - fit.placed.x);
  }
  const std::ptrdiff_t row_size = std::ptrdiff_t{steps_.width} * steps_.channels();
  pool_.run(divide_up(steps_.height, kRowsPerTask), [&](int task, int thread) {
    for (int y = task * kRowsPerTask; y < std::min((task + 1) * kRowsPerTask, steps_.height); ++y) {
      write_row(frame, fit, y, planes_[thread].data(), pixels + y * row_size);
    }
  });
  return fit;
}

void Preprocessor::write_row(const Frame& frame, const Fit& fit, int y, std::uint8_t* planes,
                             std::uint8_t* row) const {
  const std::size_t channels = steps_.channels();
  const bool is_padding = y < visible_.y || y >= visible_.y + visible_.height;
  if (is_padding || visible_.width < steps_.width) {
    std::memset(row, steps_.pad_value, channels * steps_.width);
  }
  if (is_padding) return;
  row += channels * visible_.x;
  const auto row_tap = [&](const Component& component) {
    return Span{frame.area.y, frame.area.height, component.y_shift, component.row_stride,
                fit.placed.height}
        .tap(y - fit.placed.y);
  };
  if (const std::uint8_t* ready = find_ready_pixels(frame, fit, steps_.color)) {
    std::memcpy(row, ready + row_tap(frame.components[0]).first + columns_[0][0].first,
                channels * visible_.width);
    return;
  }
  for (int i = 0; i < count_components(frame); ++i) {
    resize_row(frame.components[i].data, row_tap(frame.components[i]), columns_[i],
               planes + std::ptrdiff_t{i} * visible_.width);
  }
  convert_colors(frame, steps_.color, planes, visible_.width, row);
}

void normalize_pixels(const Preprocessing& steps, const Port& input, const std::uint8_t* pixels,
                      Array& array) {
  array.reset(working_type(input.type), input.shape);
  const std::int64_t channels = steps.channels();
  const std::int64_t count = std::int64_t{steps.height} * steps.width;
  const std::int64_t step = steps.channels_last ? channels : 1;
  for (int channel = 0; channel < channels; ++channel) {
    std::array<float, 256> values{};
    for (int pixel = 0; pixel < 256; ++pixel) values[pixel] = steps.normalize(pixel, channel);
    const std::int64_t first = steps.channels_last ? channel : channel * count;
    for (std::int64_t i = 0; i < count; ++i) {
      const float value = values[pixels[i * channels + channel]];
      if (array.type == ElementType::kFloat32) {
        std::memcpy(&array.bytes[(first + i * step) * sizeof value], &value, sizeof value);
      } else {
        array.set(first + i * step, value);
      }
    }
  }
}

}  // namespace npu
