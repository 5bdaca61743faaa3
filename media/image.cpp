#include "media/image.h"

#include "runtime/engine/preprocessor.h"

namespace npu {

Frame Image::frame() const {
  if (!has_16_bits)
    return Frame::packed(pixels.data(), width, height, std::ptrdiff_t{3} * width, true);
  const int step = is_gray ? 2 : 6;
  const auto component = [&](std::ptrdiff_t index) {
    return Component{pixels.data() + (is_gray ? 0 : 2 * index) + 1, step,
                     std::ptrdiff_t{step} * width};
  };
  return {.model = is_gray ? ColorModel::kGray : ColorModel::kRgb,
          .components = {component(2), component(1), component(0)},
          .area = {0, 0, width, height},
          .has_16_bits = true};
}

Image to_image(const Frame& frame, int width, int height) {
  return {width, height, pack_pixels(frame, width, height, ColorOrder::kBgr)};
}

}  // namespace npu
