#include "runtime/engine/preprocessor.h"
#include "runtime/preprocess/color.h"
#include "runtime/preprocess/orientation.h"
#include "tests/support/helpers.h"
#include "tests/support/noise_frame.h"

namespace npu::test {
namespace {

std::vector<std::uint8_t> preprocess(const Frame& frame, const Preprocessing& steps,
                                     int threads = 1) {
  ThreadTeam team(threads);
  std::vector<std::uint8_t> pixels(std::size_t{1} * steps.width * steps.height * steps.channels());
  Preprocessor(steps, team).run(frame, pixels.data());
  return pixels;
}

std::vector<std::uint8_t> convert_yuv(std::array<std::uint8_t, 3> yuv, const Colorimetry& colors) {
  return preprocess(
      {ColorModel::kYuv, {{{yuv.data()}, {&yuv[1]}, {&yuv[2]}}}, {0, 0, 1, 1}, colors}, {1, 1});
}

MATCHER_P(is_near, wanted, "") {
  return std::abs(arg - wanted) <= 1;
}

/// The matrices are BT.601, BT.709, BT.2020, FCC's and SMPTE 240M. Every 15th level includes both
/// ends.
TEST(Colors, OfARowAreThoseOfEachPixel) {
  for (const auto& [red, blue] : {std::pair(0.299, 0.114),
                                  {0.2126, 0.0722},
                                  {0.2627, 0.0593},
                                  {0.30, 0.11},
                                  {0.212, 0.087}}) {
    for (const bool full_range : {false, true}) {
      const Colorimetry colors{red, blue, full_range};
      const YuvWeights weights = YuvWeights::of(colors);
      const auto level = [](int index) { return static_cast<std::uint8_t>(index % 18 * 15); };
      for (int i = 0; i < 18 * 18 * 18; ++i) {
        std::array pixel = {level(i), level(i / 18), level(i / 18 / 18)};
        const auto wanted = weights.to_rgb(pixel[0], pixel[1], pixel[2]);
        yuv_to_rgb(colors, pixel.data(), &pixel[1], &pixel[2], 1);
        ASSERT_EQ(pixel, wanted) << i << " with " << red << " of red";
      }
    }
  }
}

/// The samples are the standards' own for pure red.
TEST(Colors, FollowTheMatrixAndTheRange) {
  const auto red = ElementsAre(is_near(255), is_near(0), is_near(0));
  EXPECT_THAT(convert_yuv({81, 90, 240}, {}), red);
  EXPECT_THAT(convert_yuv({63, 102, 240}, {0.2126, 0.0722}), red);
  EXPECT_THAT(convert_yuv({76, 85, 255}, {.full_range = true}), red);
  EXPECT_THAT(convert_yuv({63, 102, 240}, {}), testing::Not(red));
  EXPECT_THAT(convert_yuv({235, 128, 128}, {}), ElementsAre(255, 255, 255));
}

TEST(Colors, ComeInTheModelsOrder) {
  const std::array<std::uint8_t, 3> rgb = {200, 100, 50};
  const Frame frame = Frame::packed(rgb.data(), 1, 1, 3, false);
  EXPECT_THAT(preprocess(frame, {1, 1}), ElementsAre(200, 100, 50));
  EXPECT_THAT(preprocess(frame, {.height = 1, .width = 1, .color = ColorOrder::kBgr}),
              ElementsAre(50, 100, 200));
  EXPECT_THAT(preprocess(frame, {.height = 1, .width = 1, .color = ColorOrder::kGray}),
              ElementsAre(124));
}

TEST(Fit, PlacesThePictureByTheMode) {
  const auto placed = [](ResizeMode mode) {
    return fit_picture({.height = 64, .width = 64, .resize = mode}, 200, 100).placed;
  };
  EXPECT_EQ(placed(ResizeMode::kLetterbox), (Rectangle{0, 16, 64, 32}));
  EXPECT_EQ(placed(ResizeMode::kLetterboxTopLeft), (Rectangle{0, 0, 64, 32}));
  EXPECT_EQ(placed(ResizeMode::kStretch), (Rectangle{0, 0, 64, 64}));
  EXPECT_EQ(placed(ResizeMode::kCrop), (Rectangle{-32, 0, 128, 64}));
  EXPECT_EQ(fit_picture({64, 64}, 10000, 1).placed.height, 1);
}

TEST(Resizing, InterpolatesBetweenCentresAndPads) {
  const std::array<std::uint8_t, 2> row = {0, 200};
  const Frame frame{ColorModel::kGray, {{{row.data()}}}, {0, 0, 2, 1}, {}};
  EXPECT_THAT(preprocess(frame, {.height = 3, .width = 4, .color = ColorOrder::kGray}),
              ElementsAre(0, 50, 150, 200, 0, 50, 150, 200, 114, 114, 114, 114));
}

TEST(Resizing, ReadsOnlyTheCroppedAreaWhateverTheStrideAndThreads) {
  constexpr std::size_t kStride = 200;
  std::vector<std::uint8_t> whole(kStride * 50, 255);
  std::vector<std::uint8_t> part;
  for (std::size_t y = 7; y < 7 + 37; ++y) {
    for (std::size_t x = 15; x < 15 + 3 * 41; ++x)
      part.push_back(whole[y * kStride + x] = (x * y) % 200);
  }
  Frame cropped = Frame::packed(whole.data(), 66, 50, kStride, true);
  cropped.area = {5, 7, 41, 37};
  for (const int side : {20, 41, 90}) {
    const Preprocessing steps{.height = side, .width = side, .color = ColorOrder::kBgr};
    EXPECT_EQ(preprocess(cropped, steps, 3),
              preprocess(Frame::packed(part.data(), 41, 37, 123, true), steps));
  }
}

Orientation orientation_number(std::int64_t number) {
  return {(number & 1) != 0, (number & 2) != 0, (number & 4) != 0};
}

TEST(Orientation, ComposesAndInverts) {
  const Rectangle part{1, 2, 3, 5};
  for (int i = 0; i < 64; ++i) {
    const Orientation first = orientation_number(i % 8);
    const Orientation second = orientation_number(i / 8);
    EXPECT_EQ(first.then(second)(part, 20, 20), second(first(part, 20, 20), 20, 20));
    EXPECT_EQ(first.then(first.inverse()), Orientation());
  }
}

TEST(Orientation, OfAFrameGivesItsPixelsTurned) {
  for (int seed = 0; seed < 200; ++seed) {
    Random random(seed);
    std::deque<GuardedBytes> planes;
    Frame frame = noise_frame(random, planes);
    const int left = pick(random, 0, frame.area.width - 1);
    const int top = pick(random, 0, frame.area.height - 1);
    const int width = pick(random, 1, frame.area.width - left);
    const int height = pick(random, 1, frame.area.height - top);
    frame.area = {left, top, width, height};
    const Orientation turn = orientation_number(random.below(8));
    const Frame upright = Display(turn, 1).upright(frame);
    const auto plain = preprocess(frame, {.height = height, .width = width});
    const auto turned = preprocess(upright, {.height = upright.height(), .width = upright.width()});
    for (int i = 0; i < std::ssize(plain); ++i) {
      const Rectangle place = turn({i / 3 % width, i / 3 / width, 1, 1}, width, height);
      ASSERT_EQ(turned[3 * (place.y * upright.width() + place.x) + i % 3], plain[i])
          << "seed " << seed;
    }
  }
}

TEST(Fit, UndoesPixelsThatAreNotSquare) {
  const std::array<std::uint8_t, 2> column = {0, 200};
  const Frame frame =
      Display({}, 4).upright({ColorModel::kGray, {{{column.data(), 1, 1}}}, {0, 0, 1, 2}, {}});
  EXPECT_THAT(preprocess(frame, {.height = 4, .width = 4, .color = ColorOrder::kGray}),
              ElementsAre(114, 114, 114, 114, 0, 0, 0, 0, 200, 200, 200, 200, 114, 114, 114, 114));
}

}  // namespace
}  // namespace npu::test
