#include "runtime/support/json.h"
#include "runtime/support/text.h"
#include "tests/gst/rig.h"

namespace npu::test {
namespace {

constexpr const char* kTracking =
    "npuinfer model-file=MODEL mode=every-frame ! npunms ! nputrack ! ";

/// A red cell goes from the left edge to the right one, along this row.
void walk_across(Rig& rig, int y = 24, GstClockTime start = 0) {
  for (int step = 0; step < 8; ++step)
    rig.push_at(start + step * GST_SECOND / 2, {{{8 * step, y, 8, 8}}});
}

std::vector<Json> lines_of(const std::string& path) {
  std::vector<Json> lines;
  for (const std::string& line : read_lines(path, "file")) lines.push_back(Json::parse(line));
  return lines;
}

TEST(Events, GoIntoTheLinesOntoTheBusAndIntoTheStats) {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "out.jsonl";
  Rig rig(
      fmt::format("{}npuevents lines=gate=0.5,0,0.5,1 zones=east=0.75,0,1,0,1,1,0.75,1 ! "
                  "npuexport when=events location={}",
                  kTracking, path));
  walk_across(rig);
  const std::vector<Json> lines = lines_of(path);
  ASSERT_EQ(lines.size(), 3U);
  EXPECT_EQ(to_text(lines[0]["events"]), R"([{"type":"appear","track":1,"label":"red"}])");
  EXPECT_EQ(lines[1]["frame"], 4);
  EXPECT_EQ(to_text(lines[1]["events"]),
            R"([{"type":"cross","name":"gate","track":1,"label":"red","direction":"left"}])");
  EXPECT_EQ(to_text(lines[2]["detections"][0]["zones"]), R"(["east"])");
  EXPECT_EQ(to_text(lines[2]["counts"]), R"({"gate":{"left":1,"right":0},"east":{"inside":1}})");
  EXPECT_FALSE(lines[0].contains("time"));
  EXPECT_EQ(rig.statistic("npuevents", "events"), 3);
  EXPECT_THAT(rig.next_message(GST_MESSAGE_ELEMENT), HasSubstr("npu-event, type=(string)appear"));
  EXPECT_THAT(rig.next_message(GST_MESSAGE_ELEMENT), HasSubstr("direction=(string)left"));
}

TEST(Events, CountACrossingFromBeforeTheTrackHadItsIdentity) {
  Rig rig(fmt::format("{}npuevents lines=door=0.125,0,0.125,1", kTracking));
  walk_across(rig);
  rig.next_message(GST_MESSAGE_ELEMENT);
  EXPECT_THAT(rig.next_message(GST_MESSAGE_ELEMENT), HasSubstr("direction=(string)left"));
}

TEST(Events, AreOfTheUprightPicture) {
  Rig rig(fmt::format("{}npuevents lines=sill=0,0.5,1,0.5", kTracking));
  rig.tag_orientation("rotate-90");
  walk_across(rig);
  rig.next_message(GST_MESSAGE_ELEMENT);
  EXPECT_THAT(rig.next_message(GST_MESSAGE_ELEMENT), HasSubstr("direction=(string)right"));
}

TEST(Events, KeepTheirShapesWhenANewOneIsBad) {
  Rig rig(fmt::format("{}npuevents lines=gate=0,0,1,0.01", kTracking));
  rig.set("npuevents", "lines", "gate=0.5,0,0.5,1");
  rig.push_at(0, {});
  rig.set("npuevents", "lines", "gate=0.5,0,0.5");
  walk_across(rig, 24, GST_SECOND);
  EXPECT_THAT(rig.next_message(GST_MESSAGE_WARNING), HasSubstr(R"(line 1, "gate", is wrong)"));
  EXPECT_EQ(rig.statistic("npuevents", "events"), 2);
}

TEST(Events, NeverPassAMistakeOffAsAnEmptyScene) {
  Rig untracked("npuinfer model-file=MODEL ! npunms ! npuevents");
  EXPECT_FALSE(untracked.push({{{8, 8, 8, 8}}}));
  EXPECT_THAT(untracked.next_message(GST_MESSAGE_ERROR), HasSubstr("Put nputrack"));
  Rig misspelt(fmt::format("{}npuevents classes=rde", kTracking));
  EXPECT_FALSE(misspelt.push(misspelt.make_frame({})));
  EXPECT_THAT(misspelt.next_message(GST_MESSAGE_ERROR), HasSubstr("\"rde\""));
  Rig other(fmt::format("{}npuevents classes=blue", kTracking));
  walk_across(other);
  EXPECT_EQ(other.statistic("npuevents", "events"), 0);
}

TEST(Events, HaveTheirLinesDrawn) {
  Rig rig(fmt::format("{}npuevents lines=g=0.5,0,0.5,1 ! npuoverlay", kTracking));
  const std::string pixels = bytes_of(rig.push(rig.make_frame({})));
  const auto red_at = [&](int x, int y) {
    return static_cast<std::uint8_t>(pixels[std::size_t{3} * (y * kToySide + x)]);
  };
  EXPECT_EQ(red_at(32, 50), 255);
  EXPECT_EQ(red_at(20, 50), 0);
}

TEST(Export, SkipsFramesWithoutBoxesWhenItIsToldTo) {
  Rig rig("npuinfer model-file=MODEL ! npunms ! npuexport when=detections post-messages=true");
  rig.push(rig.make_frame({}));
  rig.push({{{8, 8, 8, 8}}});
  EXPECT_THAT(rig.next_message(GST_MESSAGE_ELEMENT), testing::StartsWith(R"({"frame":1,)"));
}

TEST(Export, GivesALiveFrameTheTimeAtWhichItWasTaken) {
  Rig rig("npuexport post-messages=true");
  gst_harness_set_live(rig.harness(), TRUE);
  gst_harness_use_testclock(rig.harness());
  gst_harness_set_time(rig.harness(), 100 * GST_SECOND);
  const gint64 before = g_get_real_time();
  rig.push_at(40 * GST_SECOND, {});
  const std::string text = Json::parse(rig.next_message(GST_MESSAGE_ELEMENT))["time"];
  ASSERT_THAT(text, testing::MatchesRegex(R"(....-..-..T..:..:..\....Z)"));
  GDateTime* time = g_date_time_new_from_iso8601(text.c_str(), nullptr);
  EXPECT_GE(g_date_time_to_unix(time), before / G_USEC_PER_SEC - 60);
  EXPECT_LE(g_date_time_to_unix(time), g_get_real_time() / G_USEC_PER_SEC - 60);
  g_date_time_unref(time);
}

TEST(Export, MakesRoomForSnapshotsOnlyAmongItsOwn) {
  TemporaryFolder folder;
  const std::string large(600'000, 'x');
  const std::string oldest = folder.write("npu-20200101T000000.000Z-000001-0-cross-1.jpg", large);
  const std::string older = folder.write("npu-20210101T000000.000Z-000001-0-cross-1.jpg", large);
  const std::string users = folder.write("holiday.jpg", large + large);
  Rig rig(
      fmt::format("{}npuevents lines=g=0.5,0,0.5,1 ! npuexport location={}/out.jsonl "
                  "when=events snapshots={} snapshots-size=1",
                  kTracking, folder.path().string(), folder.path().string()));
  walk_across(rig);
  rig.end_stream();
  const std::vector<Json> lines = lines_of(folder.path() / "out.jsonl");
  ASSERT_EQ(lines.size(), 2U);
  for (const Json& line : lines) {
    EXPECT_THAT(read_file(line["events"][0]["snapshot"].get<std::string>(), "file"),
                testing::StartsWith("\xFF\xD8"));
  }
  EXPECT_FALSE(std::filesystem::exists(oldest));
  EXPECT_TRUE(std::filesystem::exists(older));
  EXPECT_TRUE(std::filesystem::exists(users));
}

}  // namespace
}  // namespace npu::test
