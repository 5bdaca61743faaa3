#include "runtime/support/text.h"
#include "tests/gst/rig.h"

namespace npu::test {
namespace {

TEST(Export, WritesALineForEveryFrame) {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "out.jsonl";
  Rig rig("npuinfer model-file=MODEL ! npunms ! npuexport stream=door location=" + path);
  Buffer frame = rig.make_frame({{{8, 16, 8, 8}}});
  GST_BUFFER_PTS(frame.get()) = 40;
  rig.push(std::move(frame));
  rig.push(rig.make_frame({}));
  EXPECT_THAT(
      read_file(path, "file"),
      testing::MatchesRegex(
          R"(\{"frame":0,"pts":40,"stream":"door","width":64,"height":64,"detections":\[)"
          R"(\{"label":"red","class":0,"score":0.9[0-9]+,"box":\[8.0,16.0,8.0,8.0\]\}\]\})"
          "\n"
          R"(\{"frame":1,"pts":null,"stream":"door","width":64,"height":64,"detections":\[\]\})"
          "\n"));
}

TEST(Export, PostsExactBoxesThatHaveFollowedAScaling) {
  Rig rig(
      "npuinfer model-file=MODEL ! npunms ! videoscale ! video/x-raw,width=100,height=100 ! "
      "npuexport post-messages=true");
  rig.push({{{8, 16, 8, 8}, true}});
  EXPECT_THAT(rig.next_message(GST_MESSAGE_ELEMENT),
              testing::AllOf(HasSubstr(R"("label":"blue","class":1,"score":0.9)"),
                             HasSubstr("[12.5,25.0,12.5,12.5]")));
}

TEST(Export, NeverPassesAnUnseenFrameOffAsAnEmptyScene) {
  Rig alone("npuexport post-messages=true");
  alone.push(alone.make_frame({}));
  EXPECT_THAT(alone.next_message(GST_MESSAGE_ELEMENT), HasSubstr(R"("inferred":false)"));

  Rig undecoded("npuinfer model-file=MODEL ! npuexport post-messages=true");
  EXPECT_FALSE(undecoded.push(undecoded.make_frame({})));
  EXPECT_THAT(undecoded.next_message(GST_MESSAGE_ERROR), HasSubstr("Put npunms"));
}

constexpr const char* kEarlierLine = "{\"frame\":7}\n";

std::size_t count_lines(const std::string& path) {
  return std::ranges::count(read_file(path, "file"), '\n');
}

TEST(Export, ReplacesItsFileOnlyOnceTheStreamRuns) {
  TemporaryFolder folder;
  const std::string path = folder.write("out.jsonl", kEarlierLine);
  Rig rig("npuexport location=" + path);
  EXPECT_EQ(read_file(path, "file"), kEarlierLine);
  rig.end_stream();
  EXPECT_EQ(read_file(path, "file"), "");
}

TEST(Export, AppendsForALiveSourceUnlessItIsToldOtherwise) {
  for (const auto& [append, is_live, wanted] : {std::tuple{"auto", TRUE, 2U},
                                                {"auto", FALSE, 1U},
                                                {"true", FALSE, 2U},
                                                {"false", TRUE, 1U}}) {
    TemporaryFolder folder;
    const std::string path = folder.write("out.jsonl", kEarlierLine);
    Rig rig(fmt::format("npuexport location={} append={}", path, append));
    gst_harness_set_live(rig.harness(), static_cast<gboolean>(is_live));
    rig.push(rig.make_frame({}));
    rig.end_stream();
    EXPECT_EQ(count_lines(path), wanted) << append << is_live;
  }
}

TEST(Export, StartsANewLineAfterOneThatWasCutOff) {
  TemporaryFolder folder;
  const std::string path = folder.write("out.jsonl", R"({"frame":7,"pt)");
  Rig rig("npuexport append=true location=" + path);
  rig.push(rig.make_frame({}));
  EXPECT_THAT(read_file(path, "file"), testing::StartsWith("{\"frame\":7,\"pt\n{\"frame\":0,"));
}

TEST(Export, SharesAFileWithAnother) {
  TemporaryFolder folder;
  const std::string path = folder.write("out.jsonl", kEarlierLine);
  Rig first("npuexport stream=first location=" + path);
  Rig second("npuexport stream=second location=" + path);
  for (Rig* rig : {&first, &first, &second, &first, &second}) rig->push(rig->make_frame({}));
  EXPECT_THAT(read_lines(path, "file"),
              ElementsAre(HasSubstr("first"), HasSubstr("first"), HasSubstr("second"),
                          HasSubstr("first"), HasSubstr("second")));
}

TEST(Export, FollowsAFileThatIsMovedOrEmptied) {
  TemporaryFolder folder;
  const std::string path = folder.path() / "out.jsonl";
  Rig rig("npuexport location=" + path);
  rig.push(rig.make_frame({}));
  std::filesystem::rename(path, path + ".1");
  rig.push(rig.make_frame({}));
  EXPECT_EQ(std::pair(count_lines(path + ".1"), count_lines(path)), std::pair(1UL, 1UL));
  std::filesystem::resize_file(path, 0);
  rig.push(rig.make_frame({}));
  EXPECT_THAT(read_file(path, "file"), testing::StartsWith(R"({"frame":2,)"));
}

TEST(Export, KeepsALateSinkFromDroppingItsFrames) {
  Rig rig("videoconvert ! capsfilter caps=video/x-raw,format=BGRx ! npuexport post-messages=true");
  rig.push_at(0, {});
  gst_harness_push_upstream_event(rig.harness(),
                                  gst_event_new_qos(GST_QOS_TYPE_UNDERFLOW, 2, 10 * GST_SECOND, 0));
  Buffer late = rig.make_frame({});
  GST_BUFFER_PTS(late.get()) = GST_SECOND;
  gst_harness_push(rig.harness(), late.release());
  EXPECT_EQ(gst_harness_buffers_received(rig.harness()), 2U);
}

TEST(Export, NeverShowsAPasswordAsItsLocation) {
  const Rig loads_the_plugin("identity");
  GstElement* element = gst_element_factory_make("npuexport", nullptr);
  for (const auto& [given, shown] : {std::pair{"mqtt://me:s3:c@r/t@host/a", "mqtt://me:***@host/a"},
                                     {"SSL://me:secret@host:1/a", "SSL://me:***@host:1/a"},
                                     {"me:secret@host/a", "me:***@host/a"},
                                     {"mqtt://me@host:1/a", "mqtt://me@host:1/a"},
                                     {"/logs/12:00@gate", "/logs/12:00@gate"}}) {
    gchar* location = nullptr;
    g_object_set(element, "location", given, nullptr);
    g_object_get(element, "location", &location, nullptr);
    EXPECT_STREQ(location, shown);
    g_free(location);
  }
  gst_object_unref(gst_object_ref_sink(element));
}

TEST(Export, ReportsAFullDisk) {
  Rig rig("npuexport location=/dev/full");
  EXPECT_FALSE(rig.push(rig.make_frame({})));
  EXPECT_THAT(rig.next_message(GST_MESSAGE_ERROR), HasSubstr("No space"));
  EXPECT_EQ(rig.last_code, std::pair(GST_RESOURCE_ERROR, int{GST_RESOURCE_ERROR_NO_SPACE_LEFT}));
}

}  // namespace
}  // namespace npu::test
