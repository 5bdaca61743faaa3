#include "tests/gst/rig.h"

namespace npu::test {
namespace {

/// How many pixels of an RGB frame are still pure red, and how many are the cover's grey.
std::pair<int, int> count_red_and_grey(const Buffer& frame) {
  const std::string pixels = bytes_of(frame);
  std::pair<int, int> counts;
  for (std::size_t i = 0; i < pixels.size(); i += 3) {
    counts.first += pixels.compare(i, 3, std::string("\xFF\0\0", 3)) == 0 ? 1 : 0;
    counts.second += pixels.compare(i, 3, "\x80\x80\x80") == 0 ? 1 : 0;
  }
  return counts;
}

std::string hiding(const char* infer, const char* nms = "", const char* hide = "red") {
  return fmt::format("npuinfer model-file=MODEL {} ! npunms {} ! npuoverlay labels=none hide={}",
                     infer, nms, hide);
}

constexpr std::pair kAllCovered{0, kToySide* kToySide};
constexpr Rectangle kCell{24, 24, 8, 8};

TEST(Hide, CoversItsClassAndLittleElse) {
  for (const char* nms : {"", "class-confidence-threshold=0.99", "max-detections=1"}) {
    Rig rig(hiding("", nms));
    const Buffer frame = rig.push({{kCell}, {{48, 8, 8, 8}}, {{8, 48, 8, 8}, true}});
    const auto [red, grey] = count_red_and_grey(frame);
    EXPECT_EQ(red, 0) << nms;
    EXPECT_LT(grey, 400) << nms;
    EXPECT_EQ(bytes_of(frame).substr(std::size_t{3} * (52 * kToySide + 12), 3),
              std::string("\0\0\xFF", 3));
  }
}

TEST(Hide, FollowsAnObjectThroughFramesThatAreNotInferred) {
  Rig rig(hiding("interval=8"));
  for (int frame = 0; frame < 8; ++frame) {
    const auto [red, grey] =
        count_red_and_grey(rig.push_at(frame * GST_SECOND / 10, {{{24 + frame, 24, 8, 8}}}));
    EXPECT_EQ(red, 0) << frame;
    EXPECT_LT(grey, kToySide * kToySide * 3 / 4);
  }
}

TEST(Hide, KeepsCoveringWhatTheModelHasJustLost) {
  Rig rig(hiding(""));
  rig.push_at(0, {{kCell}});
  EXPECT_GT(count_red_and_grey(rig.push_at(GST_SECOND / 2, {})).second, 64);
  EXPECT_EQ(count_red_and_grey(rig.push_at(2 * GST_SECOND, {})).second, 0);
}

TEST(Hide, CoversTheWholeFrameWithoutARecentResult) {
  Rig slow(hiding("interval=100"));
  EXPECT_NE(count_red_and_grey(slow.push_at(0, {{kCell}})), kAllCovered);
  EXPECT_EQ(count_red_and_grey(slow.push_at(21 * GST_SECOND / 10, {{kCell}})), kAllCovered);
  Rig live(hiding("mode=latest"));
  EXPECT_EQ(count_red_and_grey(live.push_at(0, {{kCell}})), kAllCovered);
}

TEST(Hide, CoversTheWholeFrameWhereNothingLooksForTheClass) {
  for (const std::string& elements : {hiding("", "", "red,person"), hiding("", "classes=blue"),
                                      std::string("npuoverlay hide=red")}) {
    Rig rig(elements);
    EXPECT_EQ(count_red_and_grey(rig.push(rig.make_frame({}))), kAllCovered) << elements;
    EXPECT_THAT(rig.next_message(GST_MESSAGE_WARNING), HasSubstr("whole frame is hidden"));
  }
}

TEST(Hide, LeavesNothingForTheModelToFindInAnyFormatOrTurn) {
  for (const char* format : {"I420", "NV12", "YUY2", "BGRA", "P010_10LE", "RGB16", "v210"}) {
    Rig rig(hiding("", "class-confidence-threshold=0.99") +
            " ! npuinfer model-file=MODEL ! npunms");
    rig.set_format(format, kToySide, kToySide);
    rig.tag_orientation("rotate-90");
    EXPECT_THAT(regions_of(rig.push({{{8, 40, 8, 8}}})), testing::IsEmpty()) << format;
  }
}

}  // namespace
}  // namespace npu::test
