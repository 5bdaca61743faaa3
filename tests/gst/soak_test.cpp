// Long runs, in which nothing may grow or hang.
#include <gst/gst.h>
#include <malloc.h>

#include <thread>

#include "runtime/format/binary.h"
#include "runtime/support/random.h"
#include "tests/support/helpers.h"
#include "tests/support/models.h"

namespace npu::test {
namespace {

/// A red ball, so that there is something to track, draw and write.
constexpr const char* kSoakSource =
    "videotestsrc pattern=ball foreground-color=0xFFFF0000 ! capsfilter name=size "
    "caps-change-mode=delayed "
    "caps=video/x-raw,format=NV12,width=96,height=64,framerate=30/1";

/// The leak tracer reports when GStreamer ends.
class Gstreamer : public testing::Environment {
 public:
  void SetUp() override {
    gst_init(nullptr, nullptr);
    gst_object_unref(gst_plugin_load_file(NPU_PLUGIN, nullptr));
  }
  void TearDown() override { gst_deinit(); }
};
[[maybe_unused]] const testing::Environment* const kGstreamer =
    testing::AddGlobalTestEnvironment(new Gstreamer);

class Soak : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    Model model = toy_detector();
    models_.push_back(folder_.write("first.npu", serialize_binary(model)));
    model.labels[0] = "scarlet";
    models_.push_back(folder_.write("second.npu", serialize_binary(model)));
    models_.push_back(folder_.write("bad.npu", "nonsense"));
    // Sinks that wait for a first frame would deadlock with tee at a change of size.
    const std::string rest = fmt::format(
        "model-file={} mode={} reuse=on ! npunms ! nputrack ! npuevents lines=gate=0.5,0,0.5,1 "
        "zones=yard=0,0.5,1,0.5,1,1,0,1 dwell=0.2 ! npuoverlay hide=0 ! npuexport "
        "location=/dev/null metrics={}/stats.prom ! fakesink async=false",
        models_[0], GetParam(), folder_.path().string());
    pipeline_ =
        gst_parse_launch(fmt::format("{} ! tee name=t ! queue max-size-buffers=2 ! npuinfer "
                                     "name=infer {} t. ! queue max-size-buffers=2 ! npuinfer {}",
                                     kSoakSource, rest, rest)
                             .c_str(),
                         nullptr);
  }

  void TearDown() override {
    change_state(GST_STATE_NULL);
    gst_object_unref(pipeline_);
  }

  void change_state(GstState state) {
    gst_element_set_state(pipeline_, state);
    ASSERT_EQ(gst_element_get_state(pipeline_, nullptr, nullptr, 20 * GST_SECOND),
              GST_STATE_CHANGE_SUCCESS);
  }

  void set(const char* name, const char* property, const std::string& value) {
    GstElement* element = gst_bin_get_by_name(GST_BIN(pipeline_), name);
    gst_util_set_object_arg(G_OBJECT(element), property, value.c_str());
    gst_object_unref(element);
  }

  guint64 count_frames() {
    GstElement* element = gst_bin_get_by_name(GST_BIN(pipeline_), "infer");
    GstStructure* stats = nullptr;
    g_object_get(element, "stats", &stats, nullptr);
    guint64 frames = 0;
    gst_structure_get_uint64(stats, "frames", &frames);
    gst_structure_free(stats);
    gst_object_unref(element);
    return frames;
  }

  void play(guint64 frames) {
    const guint64 end = count_frames() + frames;
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(40);
    do {
      ASSERT_LT(std::chrono::steady_clock::now(), deadline) << "the stream hangs";
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      // This also drops the other messages.
      if (GstMessage* error = gst_bus_pop_filtered(GST_ELEMENT_BUS(pipeline_), GST_MESSAGE_ERROR))
        FAIL() << gst_structure_to_string(gst_message_get_structure(error));
    } while (count_frames() < end);
  }

  /// Bytes on the heap, threads and descriptors, with the stream at rest.
  std::array<std::int64_t, 3> measure_use() {
    change_state(GST_STATE_PAUSED);
    play(0);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    const auto count = [](const char* folder) {
      return std::distance(std::filesystem::directory_iterator(folder), {});
    };
    const auto heap = mallinfo2();
    const std::array<std::int64_t, 3> use = {static_cast<std::int64_t>(heap.uordblks + heap.hblkhd),
                                             count("/proc/self/task"), count("/proc/self/fd")};
    change_state(GST_STATE_PLAYING);
    return use;
  }

  /// Takes the step `count` times, after a fifth as many to warm up.
  template <typename Step>
  void expect_no_growth(int count, const Step& step) {
    change_state(GST_STATE_PLAYING);
    for (int i = 0; i < count / 5 && !HasFatalFailure(); ++i) step();
    const auto [bytes, threads, descriptors] = measure_use();
    for (int i = 0; i < count && !HasFatalFailure(); ++i) step();
    const auto after = measure_use();
    fmt::print("{}: {:+} KiB, {:+} threads, {:+} descriptors\n", GetParam(),
               (after[0] - bytes) / 1024, after[1] - threads, after[2] - descriptors);
    // The frames in flight differ, and GLib's idle threads linger.
    EXPECT_LT(after[0] - bytes, 1 << 20);
    EXPECT_LE(after[1] - threads, 2);
    EXPECT_LE(after[2], descriptors);
  }

  TemporaryFolder folder_;
  std::vector<std::string> models_;
  GstElement* pipeline_ = nullptr;
};

TEST_P(Soak, AHundredThousandFrames) {
#ifdef __SANITIZE_THREAD__
  // Its allocator hides the heap's growth, which is what so many frames are for.
  expect_no_growth(100, [&] { play(100); });
#else
  expect_no_growth(100, [&] { play(1000); });
#endif
}

TEST_P(Soak, FiveHundredStateCycles) {
  Random random(1);
  expect_no_growth(500, [&] {
    change_state(random.below(2) == 0 ? GST_STATE_NULL : GST_STATE_READY);
    change_state(GST_STATE_PLAYING);
    play(random.below(4));
  });
}

TEST_P(Soak, SeeksSizesAndModels) {
  Random random(2);
  expect_no_growth(500, [&] {
    if (random.below(2) == 0) set("infer", "model-file", models_[random.below(3)]);
    if (random.below(2) == 0) {
      set("size", "caps",
          fmt::format("video/x-raw,format=NV12,width={},height={},framerate=30/1",
                      90 + random.below(12), 60 + random.below(8)));
    }
    play(1 + random.below(8));
    if (random.below(2) == 0)
      gst_element_seek_simple(pipeline_, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                              random.below(100) * GST_SECOND);
    play(1);
  });
}

INSTANTIATE_TEST_SUITE_P(Modes, Soak, testing::Values("every-frame", "latest"));

}  // namespace
}  // namespace npu::test
