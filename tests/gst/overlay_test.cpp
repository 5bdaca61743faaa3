#include <set>

#include "tests/gst/rig.h"

namespace npu::test {
namespace {

constexpr int kCanvas = 200;

Buffer frame_with_region(Rig& rig, const char* label, const Rectangle& area, int class_id = 0) {
  Buffer frame = rig.make_frame({});
  GstVideoRegionOfInterestMeta* region = gst_buffer_add_video_region_of_interest_meta(
      frame.get(), label, area.x, area.y, area.width, area.height);
  gst_video_region_of_interest_meta_add_param(
      region, gst_structure_new("detection", "label_id", G_TYPE_INT, class_id, nullptr));
  return frame;
}

std::string rgb_at(const std::string& bytes, std::size_t x, std::size_t y) {
  return bytes.substr(4 * (y * kCanvas + x), 3);
}

std::string draw(const char* label, const Rectangle& area, int class_id = 0) {
  Rig rig("npuoverlay");
  rig.set_format("RGBx", kCanvas, kCanvas);
  return bytes_of(rig.push(frame_with_region(rig, label, area, class_id)));
}

TEST(Overlay, DrawsAnOutlineInItsClassesColor) {
  const std::string black(3, '\0');
  const std::string first = draw("a", {40, 60, 100, 80});
  const std::string color = rgb_at(first, 40, 100);
  EXPECT_NE(color, black);
  EXPECT_THAT((std::array{rgb_at(first, 139, 100), rgb_at(first, 90, 60), rgb_at(first, 90, 139)}),
              testing::Each(color));
  EXPECT_THAT((std::array{rgb_at(first, 90, 100), rgb_at(first, 39, 100), rgb_at(first, 140, 100)}),
              testing::Each(black));
  EXPECT_NE(rgb_at(draw("a", {40, 60, 100, 80}, 1), 40, 100), color);
}

TEST(Overlay, FollowsItsPropertiesWhilePlaying) {
  Rig rig("npuoverlay line-width=9 labels=none");
  rig.set_format("RGBx", kCanvas, kCanvas);
  const auto drawn = [&](int track) {
    Buffer frame = frame_with_region(rig, "a", {40, 60, 100, 80});
    gst_structure_set(
        gst_video_region_of_interest_meta_get_param(
            gst_buffer_get_video_region_of_interest_meta_id(frame.get(), 0), "detection"),
        "track", G_TYPE_INT, track, nullptr);
    return bytes_of(rig.push(std::move(frame)));
  };
  const auto count_above_box = [](const std::string& bytes) {
    int count = 0;
    for (int i = 0; i < 60 * kCanvas; ++i) count += bytes[4 * i + 1] != 0 ? 1 : 0;
    return count;
  };
  const std::string plain = drawn(1);
  EXPECT_EQ(rgb_at(plain, 48, 100), rgb_at(plain, 40, 100));
  EXPECT_EQ(rgb_at(plain, 49, 100), std::string(3, '\0'));
  EXPECT_EQ(count_above_box(plain), 0);
  EXPECT_EQ(drawn(2), plain);
  rig.set("npuoverlay", "color-by", "track");
  EXPECT_NE(rgb_at(drawn(1), 40, 100), rgb_at(drawn(2), 40, 100));

  int last = 0;
  for (const auto& [property, value] :
       {std::pair("labels", "class"), {"labels", "class+track"}, {"font", "Sans 40"}}) {
    rig.set("npuoverlay", property, value);
    const int count = count_above_box(drawn(1));
    EXPECT_GT(count, last) << value;
    last = count;
  }
}

TEST(Overlay, SetsLabelsAsSmoothTextAndNeverAsMarkup) {
  const std::string drawn = draw("<b>é&</b>", {40, 60, 100, 80});
  std::set<std::string> shades;
  for (int y = 40; y < 60; ++y) {
    for (int x = 40; x < 140; ++x) shades.insert(rgb_at(drawn, x, y));
  }
  EXPECT_GT(shades.size(), 20U);
  EXPECT_NE(rgb_at(drawn, 90, 58), std::string(3, '\0')) << "the tags take no room";
}

TEST(Overlay, DrawsInEveryLayoutAndUpToTheEdges) {
  for (const char* format : {"I420", "NV12", "NV21", "Y42B", "Y444", "YUY2", "UYVY", "RGB", "xBGR",
                             "GRAY8", "GRAY16_LE"}) {
    Rig rig("npuoverlay ! videoconvert ! capsfilter caps=video/x-raw,format=RGBx");
    rig.set_format(format, kCanvas, 101);
    const std::string drawn = bytes_of(rig.push(
        frame_with_region(rig, "a label that is far too long for this frame", {150, 0, 900, 900})));
    const auto green = [&](int x, int y) {
      return static_cast<std::uint8_t>(rgb_at(drawn, x, y)[1]);
    };
    EXPECT_GT(std::min({green(150, 60), green(199, 60), green(170, 100)}), 100) << format;
    EXPECT_LT(std::max(green(170, 60), green(100, 60)), 20) << format;
  }
}

TEST(Overlay, DrawsALabelThatItHasDrawnBeforeTheSame) {
  Rig running("npuoverlay");
  for (const char* format : {"I420", "NV12", "Y42B", "YUY2", "RGB", "xBGR", "GRAY8"}) {
    running.set_format(format, kCanvas, kCanvas);
    for (const Rectangle& area : {Rectangle{40, 60, 100, 80}, {75, 31, 20, 20}, {190, 0, 9, 9}}) {
      Rig fresh("npuoverlay");
      fresh.set_format(format, kCanvas, kCanvas);
      EXPECT_TRUE(bytes_of(running.push(frame_with_region(running, "again", area))) ==
                  bytes_of(fresh.push(frame_with_region(fresh, "again", area))))
          << format << " at " << area.x;
    }
  }
}

TEST(Overlay, LeavesASharedBufferClean) {
  Rig rig("npuoverlay");
  const Buffer kept = frame_with_region(rig, "a", {10, 20, 30, 30});
  const std::string before = bytes_of(kept);
  EXPECT_NE(bytes_of(rig.push(Buffer(gst_buffer_ref(kept.get()), gst_buffer_unref))), before);
  EXPECT_EQ(bytes_of(kept), before);
}

}  // namespace
}  // namespace npu::test
