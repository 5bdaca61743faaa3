#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "runtime/format/model.h"
#include "runtime/preprocess/frame.h"

namespace npu {

/// A picture in blue, green and red, with no gaps.
struct Image {
  int width = 0;
  int height = 0;
  std::vector<std::uint8_t> pixels;
  bool has_16_bits = false;
  bool is_gray = false;  ///< With one channel only. Only an image of 16 bits is.

  [[nodiscard]] Frame frame() const;
};

/// Decodes a picture, upright by its EXIF orientation. It keeps 16 bits only for a
/// model whose `steps` take them.
Image read_image(const std::filesystem::path& path, const std::optional<Preprocessing>& steps);

/// The image must have 8 bits. The file's comment is kOwnFileMark.
std::string encode_jpeg(const Image& image);

/// Turns OpenCV's log off for the whole process, so it is for a program to call, and no library.
void silence_picture_library();

/// The frame at another size.
Image to_image(const Frame& frame, int width, int height);

}  // namespace npu
