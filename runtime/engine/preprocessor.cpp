#include "runtime/engine/preprocessor.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime/devices/cpu/instruction_set.h"
#include "runtime/support/error.h"
#include "runtime/support/rounding.h"

namespace npu {
namespace {

constexpr int kRowsPerTask = 16;

/// Whether the frame's rows are pixels of three bytes at the model's size.
bool is_packed_to_size(const Frame& frame, const Fit& fit) {
  const auto& [red, green, blue] = frame.components;
  return fit.placed.width == frame.area.width && fit.placed.height == frame.area.height &&
         frame.model == ColorModel::kRgb && red.pixel_stride == 3 &&
         green.data == std::min(red.data, blue.data) + 1 &&
         green.data + 1 == std::max(red.data, blue.data);
}

}  // namespace

Preprocessor::Preprocessor(const Preprocessing& steps, ThreadTeam& team)
    : steps_(steps),
      team_(team),
      instructions_(cpu::choose_instruction_set()),
      planes_(team.threads(),
              std::vector<std::uint8_t>(std::size_t{3} * steps.width + kResizeSlack)) {}

Fit Preprocessor::run(const Frame& frame, std::uint8_t* pixels) {
  const Rectangle& area = frame.area;
  check_picture_size(area.width, area.height, "the picture");
  const Fit fit = fit_picture(steps_, frame.width(), frame.height());
  visible_ = visible_part(steps_, fit);
  for (int i = 0; i < frame.count_components(); ++i) {
    const Component& component = frame.components[i];
    const ResizeAxis axis{area.x, area.width, component.x_shift, component.pixel_stride,
                          fit.placed.width};
    if (std::exchange(axes_[i], axis) != axis)
      columns_[i].assign(axis, visible_.x - fit.placed.x, visible_.width);
  }
  const std::ptrdiff_t row_size = std::ptrdiff_t{steps_.width} * steps_.channels();
  team_.run(divide_up(steps_.height, kRowsPerTask), [&](int task, int thread) {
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
    return ResizeAxis{frame.area.y, frame.area.height, component.y_shift, component.row_stride,
                      fit.placed.height}
        .tap(y - fit.placed.y);
  };
  if (steps_.color != ColorOrder::kGray && is_packed_to_size(frame, fit)) {
    const auto& [red, green, blue] = frame.components;
    const std::uint8_t* source = green.data - 1 + row_tap(green).first + columns_[0].taps[0].first;
    if ((red.data < blue.data) == (steps_.color == ColorOrder::kRgb)) {
      std::memcpy(row, source, channels * visible_.width);
    } else {
      instructions_.plain.swap_red_and_blue(source, visible_.width, row);
    }
    return;
  }
  for (int i = 0; i < frame.count_components(); ++i) {
    const Component& component = frame.components[i];
    std::uint8_t* plane = planes + std::ptrdiff_t{i} * visible_.width;
    if (component.spare_bits > 0) {
      resize_deep_row(component.data, component.spare_bits, row_tap(component), columns_[i], plane);
      continue;
    }
    const bool has_vectors = instructions_.vectors != nullptr && columns_[i].windows > 0;
    (has_vectors ? instructions_.vectors->resize_row : resize_row)(
        component.data, row_tap(component), columns_[i], plane);
  }
  instructions_.plain.convert_colors(frame, steps_.color, planes, visible_.width, row);
}

std::vector<std::uint8_t> pack_pixels(const Frame& frame, int width, int height, ColorOrder color) {
  const Preprocessing steps{
      .height = height, .width = width, .color = color, .resize = ResizeMode::kStretch};
  ThreadTeam team(1);
  std::vector<std::uint8_t> pixels(std::size_t{3} * width * height);
  Preprocessor(steps, team).run(frame, pixels.data());
  return pixels;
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
