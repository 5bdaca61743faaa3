#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "runtime/preprocess/frame.h"

namespace npu {

/// A picture in blue, green and red bytes, with no gaps.
struct Image {
  int width = 0;
  int height = 0;
  std::vector<std::uint8_t> pixels;

  [[nodiscard]] Frame frame() const {
    return Frame::packed(pixels.data(), width, height, std::ptrdiff_t{3} * width, true);
  }
};

/// Upright by its EXIF orientation, whatever its colours and depth.
Image read_image(const std::filesystem::path& path);

/// The format is that of the extension, as ".jpg".
std::string encode_image(const Image& image, const std::string& extension);

/// The frame at another size.
Image to_image(const Frame& frame, int width, int height);

}  // namespace npu
