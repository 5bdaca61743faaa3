#include "compiler/data/synthetic_text.h"

#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "runtime/detections/annotation.h"
#include "runtime/support/random.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

constexpr const char* kWords =
    "OPEN CLOSED EXIT PARKING Station Market Bridge North Garden Private Welcome Danger Keep left "
    "quiet zone fresh water tickets only KX47 BM2958 Gate7 365 2481 90 Jury Avenue VISITORS";

std::string draw_word(Random& random) {
  static const auto& words = *new auto(split(kWords, " "));
  return words[random.below(std::ssize(words))];
}

/// A sign with words on it. Its lines are strokes, so that no font has to be installed.
WrittenPicture write_sign(int most_width, int height, Random& random) {
  const int font = std::array{cv::FONT_HERSHEY_SIMPLEX, cv::FONT_HERSHEY_DUPLEX,
                              cv::FONT_HERSHEY_TRIPLEX}[random.below(3)];
  const int thickness = std::max(static_cast<int>(height * random.uniform(0.04, 0.09)), 1);
  const int letters = static_cast<int>(height * random.uniform(0.62, 0.75));
  const double scale = cv::getFontScaleFromHeight(font, std::max(letters * 4 / 5, 4), thickness);
  const int margin = height / 5;
  const auto width_of = [&](const std::string& text) {
    return cv::getTextSize(text, font, scale, thickness, nullptr).width + 2 * margin;
  };
  std::string text = draw_word(random);
  for (std::int64_t more = random.below(4); more > 0; --more) text += " " + draw_word(random);
  while (text.size() > 1 && (width_of(text) > most_width || text.back() == ' ')) text.pop_back();

  const bool is_dark = random.below(3) == 0;
  const auto draw_color = [&](bool dark) {
    const double level = dark ? random.uniform(10, 90) : random.uniform(160, 245);
    cv::Scalar color;
    for (int channel = 0; channel < 3; ++channel) color[channel] = level + random.uniform(-40, 40);
    return color;
  };
  Image image{std::min(width_of(text), most_width), height};
  image.pixels.resize(std::size_t{3} * image.width * height);
  cv::Mat canvas(height, image.width, CV_8UC3, image.pixels.data());
  canvas = draw_color(is_dark);
  cv::putText(canvas, text, {margin, height * 3 / 4}, font, scale, draw_color(!is_dark), thickness,
              cv::LINE_AA);
  for (std::uint8_t& value : image.pixels)
    value = static_cast<std::uint8_t>(std::clamp(value + random.uniform(-8, 8), 0.0, 255.0));
  const Box box = to_box({0, 0, image.width, height});
  return {std::move(image), {{text, box}}};
}

}  // namespace

WrittenPicture write_line(int width, int height, int seed) {
  Random random(seed);
  // Lines come at any size, so some are sharp once they are resized, and some are not.
  const double scale = random.uniform(0.7, 2);
  return write_sign(stretched_side(width, scale), stretched_side(height, scale), random);
}

WrittenPicture write_signs(Image background, int seed) {
  Random random(seed);
  WrittenPicture picture{std::move(background), {}};
  Image& image = picture.image;
  for (int top = static_cast<int>(random.below(24));;) {
    const auto height = static_cast<int>(random.uniform(22, 56));
    if (top + height > image.height) return picture;
    const auto& [sign, lines] = write_sign(image.width, height, random);
    const auto left = static_cast<int>(random.below(image.width - sign.width + 1));
    for (std::ptrdiff_t y = 0, row = std::ptrdiff_t{3} * sign.width; y < height; ++y)
      std::copy_n(&sign.pixels[y * row], row, &image.pixels[3 * ((top + y) * image.width + left)]);
    picture.lines.push_back({lines[0].text, to_box({left, top, sign.width, height})});
    top += height + static_cast<int>(random.uniform(20, 70));
  }
}

}  // namespace npu
