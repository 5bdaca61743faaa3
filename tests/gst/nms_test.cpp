#include "tests/gst/rig.h"

namespace npu::test {
namespace {

std::vector<Patch> red_and_blue() {
  return {{{8, 8, 8, 8}}, {{40, 24, 8, 8}, true}};
}

TEST(Nms, StatesScoreAndClassInEachRegion) {
  Rig rig("npuinfer model-file=MODEL ! npunms");
  const Buffer buffer = rig.push({{{40, 24, 8, 8}, true}});
  GstVideoRegionOfInterestMeta* region =
      gst_buffer_get_video_region_of_interest_meta_id(buffer.get(), 0);
  ASSERT_NE(region, nullptr);
  const GstStructure* detection = gst_video_region_of_interest_meta_get_param(region, "detection");
  double confidence = 0;
  int label = 0;
  ASSERT_TRUE(gst_structure_get_double(detection, "confidence", &confidence));
  ASSERT_TRUE(gst_structure_get_int(detection, "label_id", &label));
  EXPECT_NEAR(confidence, 0.95, 0.01);
  EXPECT_EQ(label, 1);
}

TEST(Nms, TakesUnsetThresholdsFromTheBinaryAndNewOnesWhilePlaying) {
  Model model = toy_detector();
  model.thresholds.score = 0.99F;
  Rig rig("npuinfer model-file=MODEL ! npunms", model);
  EXPECT_EQ(regions_of(rig.push(red_and_blue())).size(), 0U);
  rig.set("npunms", "class-confidence-threshold", "0.5");
  EXPECT_EQ(regions_of(rig.push(red_and_blue())).size(), 2U);
  rig.set("npunms", "max-detections", "1");
  EXPECT_EQ(regions_of(rig.push(red_and_blue())).size(), 1U);
}

TEST(Nms, SuppressesByItsOverlapThreshold) {
  Model model = toy_detector();
  model.tensors[1].scale *= 4;  // Boxes of four cells a side, so that neighbours overlap by 0.6.
  Rig rig("npuinfer model-file=MODEL ! npunms", model);
  EXPECT_EQ(regions_of(rig.push({{{24, 24, 16, 8}}})).size(), 2U);
  rig.set("npunms", "iou-threshold", "0.5");
  EXPECT_EQ(regions_of(rig.push({{{24, 24, 16, 8}}})).size(), 1U);
}

TEST(Nms, GivesACellSeveralLabelsOnlyWhenAsked) {
  Rig rig("npuinfer model-file=MODEL ! npunms class-confidence-threshold=0");
  EXPECT_EQ(regions_of(rig.push(red_and_blue())).size(), 64U);
  rig.set("npunms", "multi-label", "true");
  EXPECT_EQ(regions_of(rig.push(red_and_blue())).size(), 128U);
}

TEST(Nms, GetsItsBoxesAlsoWhereNpuinferCannotAskIt) {
  Rig camera("npuinfer model-file=MODEL ! npunms class-confidence-threshold=0.99");
  Rig application("npunms class-confidence-threshold=0.5");
  application.push(camera.push(red_and_blue()));
  EXPECT_EQ(regions_of(application.push(camera.push(red_and_blue()))).size(), 2U);
}

TEST(Nms, RenamesAndFiltersClasses) {
  Rig rig("npuinfer model-file=MODEL ! npunms classes=1");
  EXPECT_THAT(regions_of(rig.push(red_and_blue())), ElementsAre(Region{"blue", {40, 24, 8, 8}}));
  rig.set("npunms", "label-file", rig.folder.write("labels.txt", "\uFEFFrosé\r\nbleu\r\n"));
  rig.set("npunms", "classes", "rosé");
  EXPECT_THAT(regions_of(rig.push(red_and_blue())), ElementsAre(Region{"rosé", {8, 8, 8, 8}}));
  rig.set("npunms", "classes", "green");
  EXPECT_EQ(regions_of(rig.push(red_and_blue())).size(), 1U);
  EXPECT_THAT(rig.next_message(GST_MESSAGE_WARNING), HasSubstr("no class \"green\""));
}

TEST(Nms, FollowsAScalingAfterInference) {
  Rig rig("npuinfer model-file=MODEL ! videoscale ! video/x-raw,width=128,height=128 ! npunms");
  EXPECT_THAT(regions_of(rig.push({{{8, 8, 8, 8}}})), ElementsAre(Region{"red", {16, 16, 16, 16}}));
}

TEST(Nms, SaysWhatIsMissing) {
  Rig alone("npunms");
  EXPECT_FALSE(alone.push(red_and_blue()));
  EXPECT_THAT(alone.next_message(GST_MESSAGE_ERROR), HasSubstr("Put npuinfer before it"));

  Model model = toy_detector();
  model.head.reset();
  model.outputs = {{model.inputs[0], Output::Source::kHost}};
  Rig headless("npuinfer model-file=MODEL ! npunms", model);
  EXPECT_FALSE(headless.push(red_and_blue()));
  EXPECT_THAT(headless.next_message(GST_MESSAGE_ERROR), HasSubstr("no head"));
}

}  // namespace
}  // namespace npu::test
