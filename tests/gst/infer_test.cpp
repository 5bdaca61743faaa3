#include "runtime/format/binary.h"
#include "tests/gst/rig.h"

namespace npu::test {
namespace {

constexpr const char* kDetect = "npuinfer model-file=MODEL ! npunms";

class EveryColorFormat : public testing::TestWithParam<const char*> {};

TEST_P(EveryColorFormat, IsReadWithPaddedStridesAndPassedOnUntouched) {
  Rig rig("npuinfer model-file=MODEL ! npunms class-confidence-threshold=0.05");
  rig.set_format(GetParam(), 256, 127);
  Buffer frame = rig.make_frame({{{32, 0, 32, 32}}, {{192, 64, 32, 32}, true}}, 22);
  const std::string before = bytes_of(frame);
  const Buffer result = rig.push(std::move(frame));
  EXPECT_THAT(regions_of(result),
              ElementsAre(Region{"red", {32, 0, 32, 32}}, Region{"blue", {192, 64, 32, 32}}));
  EXPECT_EQ(bytes_of(result), before);
}

INSTANTIATE_TEST_SUITE_P(Infer, EveryColorFormat,
                         testing::Values("I420", "YV12", "NV12", "NV21", "Y42B", "Y444", "YUY2",
                                         "UYVY", "RGB", "BGR", "RGBx", "BGRx", "xRGB", "xBGR",
                                         "RGBA", "BGRA", "ARGB", "ABGR"),
                         [](const auto& each) { return each.param; });

TEST(Infer, ReadsGrayOfEightAndSixteenBits) {
  // This one finds what is bright.
  Model model = toy_detector();
  auto& kernel = std::get<NarrowKernel>(std::get<Convolution>(model.layers[1].operation).kernel);
  std::fill_n(kernel.weights.begin(), kernel.weights.size() / 2, 2);
  for (const char* format : {"GRAY8", "GRAY16_LE"}) {
    Rig rig(kDetect, model);
    rig.set_format(format, 64, 64);
    EXPECT_THAT(regions_of(rig.push(rig.make_frame({{{8, 16, 8, 8}}}, 6))),
                ElementsAre(Region{"red", {8, 16, 8, 8}}))
        << format;
  }
}

/// Under the wrong matrix or range, red is dull enough to score below this threshold.
TEST(Infer, ObeysTheColorimetry) {
  for (const char* colorimetry : {"bt601", "bt709", "1:4:0:0"}) {
    Rig rig("npuinfer model-file=MODEL ! npunms class-confidence-threshold=0.92");
    rig.set_format("Y444", 64, 64, std::string(",colorimetry=") + colorimetry);
    EXPECT_EQ(regions_of(rig.push({{{8, 8, 8, 8}}})).size(), 1U) << colorimetry;
  }
}

/// With this threshold, lossy reuse would hold any change back.
TEST(Infer, ReusesWithLossOnlyWhenAskedToOrLive) {
  Model model = toy_detector();
  model.tensors[0].reuse_threshold = 60000;
  for (const auto& [reuse, is_live, is_lossy] :
       {std::tuple("on", false, true), std::tuple("off", true, false),
        std::tuple("auto", false, false), std::tuple("auto", true, true)}) {
    Rig rig(fmt::format("npuinfer model-file=MODEL mode=every-frame reuse={} ! npunms", reuse),
            model);
    gst_harness_set_live(rig.harness(), static_cast<gboolean>(is_live));
    rig.set_format("RGB", 64, 64);
    EXPECT_THAT(regions_of(rig.push({{{8, 8, 8, 8}}})), ElementsAre(Region{"red", {8, 8, 8, 8}}));
    EXPECT_EQ(regions_of(rig.push({{{8, 8, 8, 8}}, {{48, 48, 8, 8}}})).size(), is_lossy ? 1U : 2U)
        << reuse;
    // The classes are a third of the MACs, and a box is 1 / 96 of them.
    const double second = is_lossy ? 0 : 4.0 / 192;
    EXPECT_NEAR(rig.statistic("npuinfer", "computed-share"), (1.0 / 3 + 1.0 / 96 + second) / 2,
                1e-6);
    rig.flush();
    EXPECT_THAT(regions_of(rig.push({{{48, 48, 8, 8}}})),
                ElementsAre(Region{"red", {48, 48, 8, 8}}));
  }
}

TEST(Infer, FollowsACropAndAChangeOfSize) {
  Rig rig(kDetect);
  rig.set_format("RGB", 200, 150);
  Buffer frame = rig.make_frame({{{108, 66, 8, 8}}, {{0, 0, 50, 50}, true}});
  GstVideoCropMeta* crop = gst_buffer_add_video_crop_meta(frame.get());
  crop->x = 100;
  crop->y = 50;
  crop->width = crop->height = 64;
  EXPECT_THAT(regions_of(rig.push(std::move(frame))), ElementsAre(Region{"red", {8, 16, 8, 8}}));
  rig.set_format("BGR", 128, 128);
  EXPECT_THAT(regions_of(rig.push({{{16, 32, 16, 16}}})),
              ElementsAre(Region{"red", {16, 32, 16, 16}}));
}

TEST(Infer, SwapsItsModelWhilePlayingAndKeepsTheOldOneForABadOne) {
  Rig rig(kDetect);
  const std::vector<Patch> patches = {{{0, 0, 8, 8}}};
  Model other = toy_detector();
  other.labels[0] = "scarlet";
  EXPECT_EQ(regions_of(rig.push(patches)).at(0).label, "red");
  rig.set("npuinfer", "model-file", rig.folder.write("other.npu", serialize_binary(other)));
  EXPECT_EQ(regions_of(rig.push(patches)).at(0).label, "scarlet");
  rig.set("npuinfer", "model-file", rig.folder.write("bad.npu", "nonsense"));
  EXPECT_EQ(regions_of(rig.push(patches)).at(0).label, "scarlet");
  EXPECT_THAT(rig.next_message(GST_MESSAGE_WARNING), HasSubstr("bad.npu"));
  other.head.reset();
  other.outputs = {{{"cells", ElementType::kFloat32, {8, 8, 2}},
                    Output::Source::kDevice,
                    {{8, 8, 2}, {{{0, 0, 0}, dense_view(2, {8, 8, 2})}}}}};
  rig.set("npuinfer", "model-file", rig.folder.write("headless.npu", serialize_binary(other)));
  EXPECT_EQ(regions_of(rig.push(patches)).at(0).label, "scarlet");
  EXPECT_THAT(rig.next_message(GST_MESSAGE_WARNING), HasSubstr("has no head"));
}

TEST(Infer, KeepsTheOldModelWhereNpunmsCannotUseTheNewOne) {
  Rig rig("npuinfer model-file=MODEL ! npunms classes=red");
  const std::vector<Patch> patches = {{{0, 0, 8, 8}}};
  Model other = toy_detector();
  other.labels[0] = "scarlet";
  const std::string path = rig.folder.write("other.npu", serialize_binary(other));
  rig.push(patches);
  rig.set("npuinfer", "model-file", path);
  EXPECT_EQ(regions_of(rig.push(patches)).at(0).label, "red");
  EXPECT_THAT(rig.next_message(GST_MESSAGE_WARNING), HasSubstr("no class \"red\""));
  rig.set("npunms", "classes", "scarlet");
  rig.set("npuinfer", "model-file", path);
  EXPECT_EQ(regions_of(rig.push(patches)).at(0).label, "scarlet");
}

TEST(Infer, KeepsTheOldModelWhereTheNewOneFailsOnTheFrames) {
  Rig rig(kDetect);
  rig.set_format("Y444_10LE", 64, 64);
  Model raw = toy_detector();
  raw.preprocessing->raw_type = ElementType::kUint16;
  rig.set("npuinfer", "model-file", rig.folder.write("raw.npu", serialize_binary(raw)));
  EXPECT_EQ(regions_of(rig.push({{{0, 0, 8, 8}}})).size(), 1U);
  EXPECT_THAT(rig.next_message(GST_MESSAGE_WARNING), HasSubstr("raw RGB frames"));
}

TEST(Infer, RefusesABufferThatIsTooSmall) {
  Rig rig(kDetect);
  EXPECT_FALSE(rig.push(Buffer(gst_buffer_new_allocate(nullptr, 10, nullptr), gst_buffer_unref)));
  EXPECT_THAT(rig.next_message(GST_MESSAGE_ERROR), HasSubstr("10 bytes"));
  EXPECT_EQ(rig.last_code, std::pair(GST_STREAM_ERROR, int{GST_STREAM_ERROR_FAILED}));
}

TEST(Infer, SaysByTheErrorsCodeWhyItCannotStart) {
  Rig rig(kDetect);
  const std::string damaged = rig.folder.write("damaged.npu", "nonsense");
  for (const auto& [path, code] : {std::pair<std::string, int>{"", GST_RESOURCE_ERROR_SETTINGS},
                                   {damaged + ".none", GST_RESOURCE_ERROR_NOT_FOUND},
                                   {rig.folder.path(), GST_RESOURCE_ERROR_OPEN_READ},
                                   {damaged, GST_RESOURCE_ERROR_READ}}) {
    gst_element_set_state(rig.harness()->element, GST_STATE_READY);
    rig.set("npuinfer", "model-file", path);
    EXPECT_EQ(gst_element_set_state(rig.harness()->element, GST_STATE_PLAYING),
              GST_STATE_CHANGE_FAILURE);
    EXPECT_NE(rig.next_message(GST_MESSAGE_ERROR), "");
    EXPECT_EQ(rig.last_code, std::pair(GST_RESOURCE_ERROR, code)) << path;
    while (!rig.next_message(GST_MESSAGE_ERROR).empty()) continue;
  }
  rig.set("npuinfer", "model-file", rig.folder.write("good.npu", serialize_binary(toy_detector())));
  gst_element_set_state(rig.harness()->element, GST_STATE_PLAYING);
}

}  // namespace
}  // namespace npu::test
