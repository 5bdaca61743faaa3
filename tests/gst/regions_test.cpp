#include "tests/gst/rig.h"

namespace npu::test {
namespace {

TEST(Tiles, FindWhatIsTooSmallInTheWholeFrame) {
  const std::vector<Patch> patches = {{{8, 8, 8, 8}}, {{91, 40, 8, 8}, true}};
  for (const std::string tiles : {"1x1", "2x1"}) {
    Rig rig("npuinfer model-file=MODEL tiles=" + tiles + " ! npunms");
    rig.set_format("RGB", 115, 64);
    EXPECT_EQ(
        regions_of(rig.push(patches)),
        (tiles == "1x1" ? std::vector<Region>()
                        : std::vector<Region>{{"red", {8, 8, 8, 8}}, {"blue", {91, 40, 8, 8}}}));
  }
}

TEST(SecondModel, SeesTheChosenBoxesAndGivesThemChildren) {
  Rig rig(
      "npuinfer model-file=MODEL ! npunms ! npuinfer model-file=MODEL input=boxes "
      "input-classes=blue"
      " ! npunms max-detections=1");
  rig.set_format("RGB", 128, 128);
  EXPECT_THAT(
      regions_of(rig.push({{{0, 0, 16, 16}}, {{32, 64, 16, 16}, true}})),
      testing::UnorderedElementsAre(Region{"red", {0, 0, 16, 16}}, Region{"blue", {32, 64, 16, 16}},
                                    Region{"blue", {32, 64, 2, 2}}));
}

TEST(ClassThresholds, TakeThePlaceOfTheCommonOne) {
  Rig rig(
      "npuinfer model-file=MODEL ! npunms class-confidence-threshold=0.99 "
      "class-thresholds=blue=0.5");
  const std::vector<Patch> patches = {{{0, 0, 8, 8}}, {{32, 32, 8, 8}, true}};
  EXPECT_THAT(regions_of(rig.push(patches)), ElementsAre(Region{"blue", {32, 32, 8, 8}}));
  rig.set("npunms", "class-thresholds", "red:0.5");
  EXPECT_THAT(regions_of(rig.push(patches)), ElementsAre(Region{"blue", {32, 32, 8, 8}}));
  EXPECT_THAT(rig.next_message(GST_MESSAGE_WARNING), HasSubstr("person=0.5"));
}

TEST(WeakBoxes, AreNeverExported) {
  Rig rig("npuinfer model-file=MODEL ! npunms class-confidence-threshold=0.99 ! nputrack");
  for (int i = 0; i < 5; ++i)
    EXPECT_THAT(regions_of(rig.push({{{8, 8, 8, 8}}})), testing::IsEmpty());
}

TEST(Cropping, InPlaceLeavesBoxesOnTheirObjectsAndClipsThem) {
  Rig rig(
      "npuinfer model-file=MODEL ! npunms ! videocrop left=12 top=8 ! npuexport "
      "post-messages=true");
  gst_harness_add_propose_allocation_meta(rig.harness(), GST_VIDEO_META_API_TYPE, nullptr);
  gst_harness_add_propose_allocation_meta(rig.harness(), GST_VIDEO_CROP_META_API_TYPE, nullptr);
  rig.set_format("BGRx", kToySide, kToySide);
  rig.push({{{0, 0, 8, 8}, true}, {{8, 16, 8, 8}}});
  EXPECT_THAT(rig.next_message(GST_MESSAGE_ELEMENT),
              testing::AllOf(HasSubstr("[0.0,8.0,4.0,8.0]"), testing::Not(HasSubstr("blue"))));
}

}  // namespace
}  // namespace npu::test
