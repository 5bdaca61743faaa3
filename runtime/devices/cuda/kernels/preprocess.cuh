// Resizes, converts and quantizes a picture. A thread computes a pixel of the model's input.
#pragma once

#include "runtime/devices/cuda/kernels/access.cuh"
#include "runtime/devices/cuda/kernels/frames.h"
#include "runtime/preprocess/resize.h"

namespace npu::cuda {

/// `x` and `y` count within what is visible.
NPU_DEVICE std::uint8_t sample(Address picture, const Rectangle& visible, int component, int x,
                               int y) {
  const Address taps = picture + sizeof(PictureHeader);
  const int first = component * (visible.width + visible.height);
  const auto column = load<PictureTap>(taps, first + x);
  const auto row = load<PictureTap>(taps, first + visible.width + y);
  const auto blend_row = [&](Index offset) {
    return blend(load<std::uint8_t>(picture, offset + column.first),
                 load<std::uint8_t>(picture, offset + column.second), column.weight);
  };
  return resized_sample(blend_row(row.first), blend_row(row.second), row.weight);
}

using Colors = std::array<std::uint8_t, 3>;

NPU_DEVICE Colors red_green_blue(Address picture, const PictureHeader& header, int x, int y) {
  const std::uint8_t first = sample(picture, header.visible, 0, x, y);
  if (header.model == ColorModel::kGray) return {first, first, first};
  const std::uint8_t second = sample(picture, header.visible, 1, x, y);
  const std::uint8_t third = sample(picture, header.visible, 2, x, y);
  return header.model == ColorModel::kYuv ? header.yuv.to_rgb(first, second, third)
                                          : Colors{first, second, third};
}

NPU_KERNEL preprocess(Bases bases, PreprocessArguments arguments) {
  const Address picture = pointer<const Slot>(bases.slots)[blockIdx.z].picture;
  const Index pixel = thread_index();
  if (picture == 0 || pixel >= arguments.pixels) return;
  const PictureHeader& header = *pointer<const PictureHeader>(picture);
  Index row = pixel;
  const int x = static_cast<int>(arguments.width.split(row)) - header.visible.x;
  const int y = static_cast<int>(row) - header.visible.y;
  const auto pad = static_cast<std::uint8_t>(arguments.pad_value);
  Colors colors = {pad, pad, pad};
  if (x >= 0 && x < header.visible.width && y >= 0 && y < header.visible.height) {
    colors = red_green_blue(picture, header, x, y);
    if (arguments.order == ColorOrder::kBgr) colors = {colors[2], colors[1], colors[0]};
    if (arguments.order == ColorOrder::kGray) colors[0] = grey_of(colors[0], colors[1], colors[2]);
  }
  const Address target = header.target.among_tensors(bases, blockIdx.z);
  const bool has_bytes = header.bits == 8;
  const Index channels = arguments.order == ColorOrder::kGray ? 1 : 3;
#pragma unroll
  for (Index i = 0; i < 3; ++i) {
    if (i >= channels) break;
    const std::uint16_t value = header.values[i][colors[i]];
    if (has_bytes) {
      pointer<std::uint8_t>(target)[pixel * channels + i] = value;
    } else {
      pointer<std::uint16_t>(target)[pixel * channels + i] = value;
    }
  }
}

}  // namespace npu::cuda
