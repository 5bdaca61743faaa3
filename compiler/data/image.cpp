#include "compiler/data/image.h"

#include <opencv2/core/utils/logger.hpp>
#include <opencv2/imgcodecs.hpp>

#include "runtime/preprocess/preprocessor.h"
#include "runtime/support/error.h"
#include "runtime/support/files.h"

namespace npu {
namespace {

/// A JPEG that is cut off still decodes, with grey for what is missing. Its last scan has no end.
bool is_cut_off_jpeg(std::string_view bytes) {
  if (!bytes.starts_with("\xFF\xD8")) return false;
  const auto byte = [&](std::size_t i) { return static_cast<std::uint8_t>(bytes[i]); };
  // Thumbnails, with ends of their own, lie inside the segments before the first scan.
  std::size_t position = 2;
  while (position + 4 <= bytes.size() && byte(position) == 0xFF && byte(position + 1) != 0xDA) {
    position += byte(position + 1) == 0xFF ? 1 : 2 + 256 * byte(position + 2) + byte(position + 3);
  }
  return bytes.find("\xFF\xD9", position) == std::string_view::npos;
}

}  // namespace

Image read_image(const std::filesystem::path& path) {
  [[maybe_unused]] static const auto kEarlierLevel =
      cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
  std::string bytes = read_file(path, "picture");
  cv::Mat decoded;
  try {
    if (!bytes.empty() && !is_cut_off_jpeg(bytes)) {
      decoded = cv::imdecode(cv::Mat(1, static_cast<int>(bytes.size()), CV_8U, bytes.data()),
                             cv::IMREAD_COLOR);
    }
  } catch (const cv::Exception&) {
    decoded.release();
  }
  if (decoded.empty() || decoded.type() != CV_8UC3) {
    throw Error(
        fmt::format("\"{}\" is not a picture that can be decoded, or is cut off", path.string()),
        "Copy it again, or save it as JPEG or PNG.");
  }
  if (!decoded.isContinuous()) decoded = decoded.clone();
  return {decoded.cols, decoded.rows, {decoded.data, decoded.data + 3 * decoded.total()}};
}

std::string encode_image(const Image& image, const std::string& extension) {
  std::vector<std::uint8_t> bytes;
  cv::imencode(
      extension,
      cv::Mat(image.height, image.width, CV_8UC3, const_cast<std::uint8_t*>(image.pixels.data())),
      bytes);
  return {bytes.begin(), bytes.end()};
}

Image to_image(const Frame& frame, int width, int height) {
  const Preprocessing steps{
      .height = height, .width = width, .color = ColorOrder::kBgr, .resize = ResizeMode::kStretch};
  ThreadPool pool(1);
  Image image{width, height, std::vector<std::uint8_t>(std::size_t{3} * width * height)};
  Preprocessor(steps, pool).run(frame, image.pixels.data());
  return image;
}

}  // namespace npu
