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
          R"(\{"label":"red","class":0,"score":0.9[0-9]+,"box":\[8.00,16.00,8.00,8.00\]\}\]\})"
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
                             HasSubstr("[12.50,25.00,12.50,12.50]")));
}

TEST(Export, NeverPassesAnUnseenFrameOffAsAnEmptyScene) {
  Rig alone("npuexport post-messages=true");
  alone.push(alone.make_frame({}));
  EXPECT_THAT(alone.next_message(GST_MESSAGE_ELEMENT), HasSubstr(R"("inferred":false)"));

  Rig undecoded("npuinfer model-file=MODEL ! npuexport post-messages=true");
  EXPECT_FALSE(undecoded.push(undecoded.make_frame({})));
  EXPECT_THAT(undecoded.next_message(GST_MESSAGE_ERROR), HasSubstr("Put npunms"));
}

TEST(Export, ReplacesItsFileOnlyOnceTheStreamRuns) {
  TemporaryFolder folder;
  const std::string path = folder.write("out.jsonl", "earlier");
  Rig rig("npuexport location=" + path);
  EXPECT_EQ(read_file(path, "file"), "earlier");
  rig.end_stream();
  EXPECT_EQ(read_file(path, "file"), "");
}

TEST(Export, ReportsAFullDisk) {
  Rig rig("npuexport location=/dev/full");
  EXPECT_FALSE(rig.push(rig.make_frame({})));
  EXPECT_THAT(rig.next_message(GST_MESSAGE_ERROR), HasSubstr("No space"));
}

}  // namespace
}  // namespace npu::test
