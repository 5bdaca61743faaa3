// Video as phones and cameras store it: turned, squeezed, deep, or in a rare layout.
#include "tests/gst/rig.h"

namespace npu::test {
namespace {

constexpr const char* kDetectAndPost =
    "npuinfer model-file=MODEL ! npunms ! npuexport post-messages=true";
constexpr auto kOrientationTags = std::to_array<const char*>(
    {"rotate-0", "rotate-90", "rotate-180", "rotate-270", "flip-rotate-0", "flip-rotate-90",
     "flip-rotate-180", "flip-rotate-270"});

/// videoflip is the judge of what each tag means.
TEST(Display, TheLinesOfATaggedStreamAreThoseOfTheTurnedOne) {
  const Patch patch{{16, 32, 16, 16}};
  for (const char* tag : kOrientationTags) {
    Rig tagged(kDetectAndPost);
    Rig turned(std::string("videoflip video-direction=auto ! ") + kDetectAndPost);
    for (Rig* rig : {&tagged, &turned}) {
      rig->set_format("RGB", 128, 96);
      rig->tag_orientation(tag);
    }
    EXPECT_THAT(regions_of(tagged.push({patch})), ElementsAre(Region{"red", patch.area})) << tag;
    turned.push({patch});
    EXPECT_EQ(tagged.next_message(GST_MESSAGE_ELEMENT), turned.next_message(GST_MESSAGE_ELEMENT))
        << tag;
  }
}

TEST(Display, TheModelSeesTheUprightPicture) {
  // It sees only the upper half of each cell.
  Model model = toy_detector();
  auto& weights =
      std::get<NarrowKernel>(std::get<Convolution>(model.layers[1].operation).kernel).weights;
  for (std::size_t i = 0; i < weights.size(); ++i)
    weights[i] = static_cast<std::int8_t>(i % 192 < 96 ? 2 * weights[i] : 0);
  for (const char* tag : {"rotate-90", "rotate-270"}) {
    Rig rig(kDetectAndPost, model);
    rig.tag_orientation(tag);
    EXPECT_EQ(regions_of(rig.push({{{8, 8, 4, 8}}})).size(),
              tag == std::string("rotate-90") ? 1U : 0U);
  }
}

TEST(Display, APictureThatWasTurnedByHandIsNotTurnedAgain) {
  Rig rig(std::string("videoflip video-direction=90r ! ") + kDetectAndPost);
  rig.set_format("RGB", 128, 96);
  rig.tag_orientation("rotate-90");
  rig.push({{{16, 32, 16, 16}}});
  EXPECT_THAT(
      rig.next_message(GST_MESSAGE_ELEMENT),
      testing::AllOf(HasSubstr(R"("width":96,"height":128)"), HasSubstr("[48.0,16.0,16.0,16.0]")));
}

TEST(Display, PixelsThatAreNotSquareAreStretched) {
  Rig rig(kDetectAndPost);
  rig.set_format("RGB", 32, 64, ",pixel-aspect-ratio=2/1");
  EXPECT_THAT(regions_of(rig.push({{{4, 16, 4, 8}}})), ElementsAre(Region{"red", {4, 16, 4, 8}}));
  EXPECT_THAT(
      rig.next_message(GST_MESSAGE_ELEMENT),
      testing::AllOf(HasSubstr(R"("width":64,"height":64)"), HasSubstr("[8.0,16.0,8.0,8.0]")));
}

TEST(Display, LabelsReadRightlyOnceThePictureIsTurned) {
  const std::string draw = "npuinfer model-file=MODEL ! npunms ! npuoverlay";
  for (const char* tag : kOrientationTags) {
    Rig first(draw + " ! videoflip video-direction=auto");
    Rig last("videoflip video-direction=auto ! " + draw);
    std::vector<std::string> pictures;
    for (Rig* rig : {&first, &last}) {
      rig->set_format("RGB", 256, 192);
      rig->tag_orientation(tag);
      pictures.push_back(bytes_of(rig->push({{{64, 96, 32, 32}}})));
    }
    EXPECT_TRUE(pictures[0] == pictures[1]) << tag;
  }
}

TEST(Display, LabelsAreSqueezedAsThePixelsAre) {
  const auto drawn_width = [](int width, const char* aspect) {
    Rig rig("npuinfer model-file=MODEL ! npunms ! npuoverlay");
    rig.set_format("RGBx", width, 256, aspect);
    const std::string bytes = bytes_of(rig.push({{{0, 128, width / 8, 32}}}));
    int count = 0;
    for (int x = 0; x < width; ++x) count += bytes[4 * (126 * width + x) + 1] != 0 ? 1 : 0;
    return count;
  };
  EXPECT_GT(drawn_width(256, ""), 40);
  EXPECT_NEAR(drawn_width(128, ",pixel-aspect-ratio=2/1"), drawn_width(256, "") / 2.0, 1);
}

TEST(Display, BoxesAreDrawnOnTheirObjectsWhereRowsAreSqueezed) {
  Rig rig("npuinfer model-file=MODEL ! npunms ! npuoverlay");
  rig.set_format("RGBx", 256, 128, ",pixel-aspect-ratio=1/2");
  const std::string bytes = bytes_of(rig.push({{{64, 64, 32, 16}}}));
  const auto is_green = [&](int y) { return bytes[4 * (y * 256 + 80) + 1] != 0; };
  EXPECT_THAT((std::array{is_green(64), is_green(72), is_green(79), is_green(82)}),
              ElementsAre(true, false, true, false));
}

TEST(Display, EveryFormatThatIsOfferedIsReadAndDrawnOn) {
  const Rig probe("npuoverlay");
  GstCaps* caps = gst_pad_peer_query_caps(probe.harness()->srcpad, nullptr);
  const GValue* formats = gst_structure_get_value(gst_caps_get_structure(caps, 0), "format");
  std::vector<std::string> names(gst_value_list_get_size(formats));
  for (guint i = 0; i < names.size(); ++i)
    names[i] = g_value_get_string(gst_value_list_get_value(formats, i));
  gst_caps_unref(caps);
  EXPECT_THAT(names,
              testing::IsSupersetOf({"I420_10LE", "I422_12LE", "P010_10LE", "GRAY16_BE", "v210"}));
  for (const std::string& format : names) {
    Rig rig(
        "npuinfer model-file=MODEL ! npunms class-confidence-threshold=0.05 ! npuoverlay ! "
        "videoconvert dither=none ! capsfilter caps=video/x-raw,format=RGBx");
    rig.set_format(format, 384, 96);
    if (GST_VIDEO_INFO_IS_GRAY(&rig.info())) {
      EXPECT_TRUE(rig.push(rig.make_frame({}))) << format;
      continue;
    }
    const Buffer result = rig.push({{{48, 48, 48, 48}}, {{240, 0, 48, 48}, true}});
    ASSERT_TRUE(result) << format;
    EXPECT_THAT(regions_of(result),
                ElementsAre(Region{"blue", {240, 0, 48, 48}}, Region{"red", {48, 48, 48, 48}}))
        << format;
    const std::string bytes = bytes_of(result);
    const auto green = [&](int x, int y) {
      return static_cast<std::uint8_t>(bytes[4 * (y * 384 + x) + 1]);
    };
    EXPECT_GT(green(70, 48), 150) << format;
    EXPECT_LT(std::max(green(70, 72), green(200, 48)), 30) << format;
  }
}

TEST(Scaling, KeepsRegionsOnTheirObjectsWithTheirParameters) {
  for (const auto& [scaler, wanted] : {std::pair{"videoscale", Rectangle{40, 16, 8, 8}},
                                       {"videoscale add-borders=false", {16, 16, 16, 8}}}) {
    const std::string scaled = fmt::format(
        " ! {} ! videoconvert ! capsfilter "
        "caps=video/x-raw,format=BGRx,width=128,height=64,pixel-aspect-ratio=1/1",
        scaler);
    for (const std::string& elements : {"npunms" + scaled, "identity" + scaled + " ! npunms",
                                        "npunms" + scaled + " ! npuexport post-messages=true"}) {
      Rig rig("npuinfer model-file=MODEL ! " + elements);
      const Buffer result = rig.push({{{8, 16, 8, 8}}});
      EXPECT_THAT(regions_of(result), ElementsAre(Region{"red", wanted})) << elements;
      EXPECT_NE(bytes_of(result)[4 * (20 * 128 + wanted.x + 4) + 2], 0)
          << "the object is not there";
      EXPECT_NE(gst_video_region_of_interest_meta_get_param(
                    gst_buffer_get_video_region_of_interest_meta_id(result.get(), 0), "detection"),
                nullptr)
          << elements;
    }
  }
}

}  // namespace
}  // namespace npu::test
