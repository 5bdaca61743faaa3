// Pictures as files, through OpenCV.
#include <opencv2/core/utils/logger.hpp>
#include <opencv2/imgcodecs.hpp>

#include "media/image.h"
#include "media/own_files.h"
#include "runtime/preprocess/fit.h"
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

/// OpenCV tells a picture's size no sooner than it asks for the memory, so the limit is kept here.
class LimitedAllocator final : public cv::MatAllocator {
 public:
  cv::UMatData* allocate(int rank, const int* sizes, int type, void* data, std::size_t* steps,
                         cv::AccessFlag access, cv::UMatUsageFlags usage) const override try {
    if (rank == 2) check_picture_size(sizes[1], sizes[0], "it");
    return standard_.allocate(rank, sizes, type, data, steps, access, usage);
  } catch (const Error& error) {
    // OpenCV answers an exception by trying its own allocator, but gives up at a step of 0.
    refusal = error;
    steps[1] = 0;
    return &nothing_;
  }
  bool allocate(cv::UMatData* data, cv::AccessFlag access,
                cv::UMatUsageFlags usage) const override {
    return standard_.allocate(data, access, usage);
  }
  void deallocate(cv::UMatData* data) const override { standard_.deallocate(data); }

  mutable std::optional<Error> refusal;

 private:
  mutable cv::UMatData nothing_{this};
  const cv::MatAllocator& standard_ = *cv::Mat::getStdAllocator();
};

/// Returns an empty matrix where the bytes are no picture.
cv::Mat decode_picture(std::string& bytes, int flags) {
  if (bytes.empty() || is_cut_off_jpeg(bytes)) return {};
  LimitedAllocator allocator;
  cv::Mat decoded;
  decoded.allocator = &allocator;
  try {
    cv::imdecode(cv::Mat(1, static_cast<int>(bytes.size()), CV_8U, bytes.data()), flags, &decoded);
    decoded.allocator = nullptr;
    return decoded;
  } catch (const cv::Exception& error) {
    if (allocator.refusal) throw Error(*allocator.refusal);
    if (error.err.find("CV_IO_MAX_IMAGE") == std::string::npos) return {};
    throw Error("it has more than 2^28 pixels, or a side of more than 2^20",
                "Scale it down, or cut it into parts.");
  }
}

}  // namespace

Image read_image(const std::filesystem::path& path, const std::optional<Preprocessing>& steps) {
  std::string bytes = read_file(path, "picture");
  cv::Mat decoded;
  try {
    if (steps && steps->takes_deep_pixels())
      decoded = decode_picture(bytes, cv::IMREAD_ANYDEPTH | cv::IMREAD_ANYCOLOR);
    if (decoded.depth() == CV_8U) decoded = decode_picture(bytes, cv::IMREAD_COLOR);
  } catch (const Error& error) {
    throw Error(fmt::format("the picture \"{}\" is too large: {}", path.string(), error.what()),
                error.advice());
  }
  if (decoded.empty() ||
      (decoded.type() != CV_8UC3 && decoded.type() != CV_16UC1 && decoded.type() != CV_16UC3)) {
    throw Error(
        fmt::format("\"{}\" is not a picture that can be decoded, or is cut off", path.string()),
        "Copy it again, or save it as JPEG or PNG.");
  }
  if (!decoded.isContinuous()) decoded = decoded.clone();
  return {decoded.cols,
          decoded.rows,
          {decoded.data, decoded.data + decoded.elemSize() * decoded.total()},
          decoded.depth() == CV_16U,
          decoded.channels() == 1};
}

void silence_picture_library() {
  cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
}

std::string encode_jpeg(const Image& image) {
  std::vector<std::uint8_t> bytes;
  cv::imencode(
      ".jpg",
      cv::Mat(image.height, image.width, CV_8UC3, const_cast<std::uint8_t*>(image.pixels.data())),
      bytes);
  std::string comment = "\xFF\xFE";
  comment += {'\0', static_cast<char>(2 + kOwnFileMark.size())};
  // The comment follows the start of the image and the JFIF segment, which must come first.
  return std::string(bytes.begin(), bytes.end()).insert(4 + bytes[5], comment.append(kOwnFileMark));
}

}  // namespace npu
