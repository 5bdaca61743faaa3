#include <thread>

#include "runtime/format/binary.h"
#include "tests/gst/rig.h"

namespace npu::test {
namespace {

constexpr const char* kLiveElements =
    "npuinfer model-file=MODEL ! npunms ! npuoverlay ! npuexport post-messages=true";

/// As libcamerasrc: four buffers, padded strides, and a memory for each plane. A buffer is used
/// again as soon as nothing refers to it, and is spoilt at once.
class Camera {
 public:
  explicit Camera(Rig& rig) : rig_(rig) {
    gst_harness_set_live(rig.harness(), TRUE);
    rig.set_format("NV12", kToySide, kToySide);
  }

  /// Returns the frame's line.
  std::string shoot(const std::vector<Patch>& patches) {
    const Buffer drawn = rig_.make_frame(patches, 16);
    GstVideoMeta* layout = gst_buffer_get_video_meta(drawn.get());
    std::string& bytes = pool_[frames_ % pool_.size()] = bytes_of(drawn);
    GstBuffer* buffer = gst_buffer_new();
    for (const auto& [offset, size] : {std::pair{gsize{0}, layout->offset[1]},
                                       {layout->offset[1], bytes.size() - layout->offset[1]}}) {
      ++lent_;
      gst_buffer_append_memory(
          buffer, gst_memory_new_wrapped({}, &bytes[offset], size, 0, size, &lent_,
                                         [](gpointer lent) { --*static_cast<int*>(lent); }));
    }
    gst_buffer_add_video_meta_full(buffer, {}, layout->format, layout->width, layout->height, 2,
                                   layout->offset, layout->stride);
    GST_BUFFER_PTS(buffer) = frames_++;
    EXPECT_TRUE(rig_.push(Buffer(buffer, gst_buffer_unref)));
    EXPECT_EQ(lent_, 0) << "a buffer is held";
    std::ranges::fill(bytes, 0);
    return rig_.next_message(GST_MESSAGE_ELEMENT);
  }

  std::string shoot_until(const char* text, const std::vector<Patch>& patches) {
    std::string line;
    for (int i = 0; i < 5000 && line.find(text) == std::string::npos; ++i) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
      line = shoot(patches);
    }
    return line;
  }

 private:
  Rig& rig_;
  std::array<std::string, 4> pool_;
  int lent_ = 0;
  std::size_t frames_ = 0;
};

/// Until every frame so far has been inferred or skipped, and its result can be taken.
void wait_for_results(Rig& rig, const char* element) {
  const auto count = [&](const char* field) { return rig.statistic(element, field); };
  while (count("inferred") + count("skipped") < count("frames")) std::this_thread::yield();
}

TEST(Live, AResultRidesOnALaterFrameAndNoBufferIsHeld) {
  Rig rig(kLiveElements);
  Camera camera(rig);
  EXPECT_THAT(camera.shoot({{{8, 16, 8, 8}}}), HasSubstr(R"("inferred":false)"));
  EXPECT_THAT(camera.shoot_until("source_pts", {{{8, 16, 8, 8}}}), HasSubstr("[8.0,16.0,8.0,8.0]"));
  for (int i = 0; i < 300; ++i) camera.shoot({});
  const guint64 settled =
      rig.statistic("npuinfer", "inferred") + rig.statistic("npuinfer", "skipped");
  EXPECT_LE(rig.statistic("npuinfer", "frames") - settled, 2U) << "frames pile up";
}

TEST(Live, NoResultCrossesASeek) {
  Rig rig(kLiveElements);
  Camera camera(rig);
  for (int i = 0; i < 20; ++i) {
    camera.shoot({{{8, 16, 8, 8}}});
    rig.flush();
    ASSERT_THAT(camera.shoot_until("source_pts", {}), HasSubstr(R"("detections":[])"));
  }
}

TEST(Live, NoResultCrossesAPause) {
  Rig rig("npuinfer model-file=MODEL ! npunms ! nputrack");
  gst_harness_set_live(rig.harness(), TRUE);
  const std::vector<Patch> before = {{{8, 16, 8, 8}}};
  GstClockTime time = 0;
  while (regions_of(rig.push_at(time++, before)).empty()) std::this_thread::yield();
  wait_for_results(rig, "npuinfer");
  EXPECT_THAT(regions_of(rig.push_at(60 * GST_SECOND, {{{40, 40, 8, 8}, true}})),
              ElementsAre(Region{"blue", {40, 40, 8, 8}}));
}

TEST(Live, ASourceIsLiveThoughItsLatencyQueryFails) {
  Rig rig(kLiveElements);
  gst_pad_add_probe(
      rig.harness()->srcpad, GST_PAD_PROBE_TYPE_QUERY_UPSTREAM,
      [](GstPad* /*pad*/, GstPadProbeInfo* probe, gpointer /*data*/) {
        return GST_QUERY_TYPE(GST_PAD_PROBE_INFO_QUERY(probe)) == GST_QUERY_LATENCY
                   ? GST_PAD_PROBE_DROP
                   : GST_PAD_PROBE_OK;
      },
      nullptr, nullptr);
  EXPECT_THAT(Camera(rig).shoot({}), HasSubstr(R"("inferred":false)"));
}

TEST(Live, ASecondModelsLateResultGoesOnlyToItsOwnObject) {
  const std::vector<Patch> object = {{{32, 64, 16, 16}, true}};
  for (const bool leaves : {false, true}) {
    Rig rig(
        "npuinfer model-file=MODEL mode=every-frame threads=1 ! npunms ! npuinfer name=second "
        "model-file=MODEL "
        "input=boxes mode=latest ! npunms max-detections=1");
    rig.set_format("RGB", 128, 128);
    rig.push_at(0, object);
    wait_for_results(rig, "second");
    if (leaves) rig.push_at(1, {});
    EXPECT_EQ(regions_of(rig.push_at(2, object)).size(), leaves ? 1U : 2U);
  }
}

TEST(Live, AModelIsSwappedAndABadOneRefused) {
  Rig rig(kLiveElements);
  Camera camera(rig);
  Model other = toy_detector();
  other.labels[0] = "scarlet";
  rig.set("npuinfer", "model-file", rig.folder.write("bad.npu", "nonsense"));
  EXPECT_THAT(camera.shoot_until("red", {{{0, 0, 8, 8}}}), HasSubstr("red"));
  rig.set("npuinfer", "model-file", rig.folder.write("other.npu", serialize_binary(other)));
  EXPECT_THAT(camera.shoot_until("scarlet", {{{0, 0, 8, 8}}}), HasSubstr("scarlet"));
}

TEST(Live, OnlyWaitingForEachResultAddsLatency) {
  for (const std::string mode : {"latest", "every-frame"}) {
    Rig rig("npuinfer model-file=MODEL mode=" + mode);
    Camera(rig).shoot({});
    EXPECT_EQ(gst_harness_query_latency(rig.harness()) > rig.statistic("npuinfer", "latency"),
              mode != "latest");
  }
}

TEST(Interval, SkipsFramesOverWhichTheTrackerCarriesBoxes) {
  Rig rig(
      "npuinfer model-file=MODEL interval=2 ! npunms ! nputrack ! npuexport post-messages=true");
  std::vector<std::string> lines;
  for (int i = 0; i < 6; ++i) {
    rig.push({{{8, 8, 8, 8}}});
    lines.push_back(rig.next_message(GST_MESSAGE_ELEMENT));
    EXPECT_EQ(lines[i].find(R"("inferred":false)") != std::string::npos, i % 2 == 1);
  }
  EXPECT_THAT(lines[5], HasSubstr(R"([8.0,8.0,8.0,8.0],"track":1)"));
  EXPECT_EQ(rig.statistic("npuinfer", "skipped"), 3U);
  rig.flush();
  rig.push({{{8, 8, 8, 8}}});
  EXPECT_THAT(rig.next_message(GST_MESSAGE_ELEMENT), testing::Not(HasSubstr("track")));
}

TEST(Interval, DoesNotMakeTheOverlayFlicker) {
  Rig rig("npuinfer model-file=MODEL interval=2 ! npunms ! npuoverlay");
  const std::string drawn = bytes_of(rig.push({{{8, 24, 8, 8}}}));
  EXPECT_EQ(bytes_of(rig.push({{{8, 24, 8, 8}}})), drawn);
}

}  // namespace
}  // namespace npu::test
