// What only an emulated GPU can be made to do: fail, run short of memory, and show what it is sent.

#include <cuda.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <future>

#include "runtime/devices/cuda/loader.h"
#include "runtime/engine/stream_pool.h"
#include "tests/cuda/compare.h"
#include "tests/cuda/emulator/emulator.h"
#include "tests/support/models.h"

namespace npu::test {

std::optional<std::string> find_lack_of_gpu() {
  return std::nullopt;
}

namespace {

using emulator::control;

class OnEmulatedGpu : public testing::Test {
 protected:
  void SetUp() override { control() = {}; }
  void TearDown() override {
    control() = {};
    EXPECT_EQ(emulator::count_live_objects(), 0);
  }
};

bool frees(std::string_view call) {
  return std::ranges::any_of(
      std::array{"Free", "Destroy", "Release", "Unload"},
      [&](const char* verb) { return call.find(verb) != std::string_view::npos; });
}

/// Until Linux has shown, many times in a row, that no thread but this one can run.
void wait_until_others_sleep() {
  const auto is_awake = [](const std::filesystem::directory_entry& task) {
    std::string status;
    std::getline(std::ifstream(task.path() / "stat"), status);
    return task.path().filename() != std::to_string(gettid()) &&
           status.find(") S ") == std::string::npos;
  };
  for (int quiet = 0; quiet < 20;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const std::filesystem::directory_iterator tasks("/proc/self/task");
    quiet = std::any_of(begin(tasks), end(tasks), is_awake) ? 0 : quiet + 1;
  }
}

/// Runs `work(i)` on `count` threads, and holds the first batch back until the others have gathered
/// behind it. `failing_launch` counts the batches from 1.
void run_together(int count, const std::function<void(int)>& work, int failing_launch = 0) {
  std::atomic<int> launches = 0;
  std::promise<void> is_held;
  std::promise<void> may_go;
  control().before_call = [&](std::string_view call) {
    if (call != "cuGraphLaunch") return CUDA_SUCCESS;
    if (++launches == 1) {
      is_held.set_value();
      may_go.get_future().wait();
    }
    return launches == failing_launch ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
  };
  std::vector<std::future<void>> threads;
  for (int i = 0; i < count; ++i) {
    threads.push_back(std::async(std::launch::async, work, i));
    if (i == 0) is_held.get_future().wait();
  }
  wait_until_others_sleep();
  may_go.set_value();
  for (std::future<void>& thread : threads) thread.wait();
  control().before_call = nullptr;
  for (std::future<void>& thread : threads) thread.get();
}

/// Streams of one model, each with an input of its own.
class Streams {
 public:
  Streams(const Model& model, int count) : pair_(model), wanted_(count) {
    for (int i = 0; i < count; ++i) {
      streams_.push_back(std::make_unique<Stream>(pair_.cuda.engine()));
      pair_.cpu.run(random_input(model, i), wanted_[i]);
    }
  }

  void run(int stream) {
    Results got;
    streams_[stream]->run(random_input(*pair_.model, stream), got);
    EXPECT_TRUE(have_same_tensors(got, wanted_[stream])) << "stream " << stream;
  }

  [[nodiscard]] std::int64_t batches() const {
    return pair_.cuda.engine()->device->counters.batches;
  }

 private:
  Pair pair_;
  std::vector<Results> wanted_;
  std::vector<std::unique_ptr<Stream>> streams_;
};

TEST_F(OnEmulatedGpu, EveryTileGivesTheCpusBytes) {
  for (int seed = 0; seed < 40; ++seed) {
    control().multiprocessors = seed / 2 % 2;
    ASSERT_TRUE(
        gives_same_bytes(seed < 20 ? aligned_random_model(seed) : random_model(seed), seed));
  }
  EXPECT_THAT(control().kernels_run,
              testing::IsSupersetOf({"narrow_tiles_1", "narrow_tiles_2", "narrow_tiles_3",
                                     "narrow_tiles_4", "medium_tiles_1", "wide_tiles_1", "unfold",
                                     "curve_depthwise", "wide_depthwise", "curve_direct",
                                     "wide_direct", "narrow_product", "wide_product"}));
}

TEST_F(OnEmulatedGpu, FramesThatWaitShareABatch) {
  for (int seed = 0; seed < 4; ++seed) {
    Streams streams(seed < 2 ? aligned_random_model(seed) : random_model(seed), 6);
    run_together(6, [&](int i) { streams.run(i); });
    EXPECT_EQ(streams.batches(), 2);
  }
}

TEST_F(OnEmulatedGpu, PicturesAndTensorsShareABatch) {
  Pair pair(toy_detector());
  std::vector<std::unique_ptr<Stream>> streams(35);
  for (std::unique_ptr<Stream>& each : streams) each = std::make_unique<Stream>(pair.cuda.engine());
  std::vector<Results> got(streams.size());
  const auto run = [&](Stream& stream, int i, Results& results) {
    i % 3 == 2 ? stream.run(NamedArrays{{"images", random_input(*pair.model, i).at("x")}}, results)
               : stream.run(ToyPicture(i).frame(), results);
  };
  run_together(35, [&](int i) {
    streams[i]->skip_boxes_up_to(i % 2 == 0 ? 0.25F : 0);
    run(*streams[i], i, got[i]);
  });
  EXPECT_EQ(pair.cuda.engine()->device->counters.batches, 3) << "of 1, 32 and 2 frames";
  for (int i = 0; i < 35; ++i) {
    run(pair.cpu, i, pair.wanted);
    EXPECT_TRUE(have_same_detections(got[i], pair.wanted, 0.25F)) << i;
  }
}

TEST_F(OnEmulatedGpu, OnlyTheRowsThatAreReadGoUpAndOnlyCandidatesComeDown) {
  Pair pair(toy_detector());
  const std::vector<std::uint8_t> pixels(std::size_t{3} * 640 * 640, 90);
  pair.cuda.skip_boxes_up_to(0.25F);
  control().bytes_up = 0;
  pair.run(Frame::packed(pixels.data(), 640, 640, 1920, false));
  EXPECT_LT(control().bytes_up, pixels.size() / 4);
  EXPECT_LE(control().bytes_down, 32U);
}

TEST_F(OnEmulatedGpu, ShortMemoryMakesSmallerBatches) {
  Streams streams(random_model(0), 6);
  control().memory_bytes = 0;
  run_together(6, [&](int i) { streams.run(i); });
  EXPECT_EQ(streams.batches(), 6);
}

TEST_F(OnEmulatedGpu, ShortMemoryIsAnErrorThatPasses) {
  control().memory_bytes = 1000;
  EXPECT_THAT(error_of([] { Pair{toy_detector()}; }),
              testing::AllOf(HasSubstr("out of memory"), HasSubstr("nvidia-smi")));
  control() = {};
  Pair pair(toy_detector());
  control().memory_bytes = 0;
  EXPECT_THAT(error_of([&] { pair.run(ToyPicture(1).frame()); }), HasSubstr("out of memory"));
  control() = {};
  pair.run(ToyPicture(1).frame());
  EXPECT_TRUE(have_same_tensors(pair.got, pair.wanted));
}

TEST_F(OnEmulatedGpu, StreamsTakeTurnsWhereThereIsNoMemoryForAnother) {
  StreamPool shared(std::make_shared<const Model>(toy_detector()), {"cuda", 1});
  control().before_call = [](std::string_view call) {
    return call == "cuMemHostAlloc" ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
  };
  std::future<void> second;
  const Stream* used = nullptr;
  const Stream* first = nullptr;
  shared.take_turn({}, [&](Stream& only) {
    first = &only;
    second = std::async(std::launch::async,
                        [&] { shared.take_turn({}, [&](Stream& stream) { used = &stream; }); });
    wait_until_others_sleep();
  });
  second.get();
  EXPECT_EQ(used, first);
}

TEST_F(OnEmulatedGpu, AFailedBatchFailsAllItsFramesAndNoOthers) {
  Streams streams(random_model(0), 4);
  const auto run = [&](int i) {
    if (i == 0) streams.run(i);
    if (i > 0) {
      EXPECT_THAT(error_of([&] { streams.run(i); }), HasSubstr("cuGraphLaunch"));
    }
  };
  run_together(4, run, 2);
  for (int i = 0; i < 4; ++i) streams.run(i);
}

TEST_F(OnEmulatedGpu, EveryFailureOfTheDriverIsAnErrorAndLeaksNothing) {
  const auto model = std::make_shared<const Model>(toy_detector());
  const ToyPicture picture(3);
  Results wanted;
  Stream(model, {"cpu", 1}).run(picture.frame(), wanted);
  std::set<std::string> failed;
  for (int failing = 0, calls = 1; failing < calls; ++failing) {
    std::string name;
    calls = 0;
    control().before_call = [&](std::string_view call) {
      if (frees(call) || calls++ != failing) return CUDA_SUCCESS;
      failed.insert(name = call);
      return CUDA_ERROR_UNKNOWN;
    };
    std::optional<Stream> stream;
    Results got;
    const auto run = [&] {
      if (!stream) stream.emplace(model, EngineOptions{"cuda", 1});
      stream->skip_boxes_up_to(0.25F);
      stream->run(picture.frame(), got);
    };
    try {
      run();
      EXPECT_EQ(name, "") << "its failure was lost";
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), HasSubstr("CUDA fails in " + name));
      run();
    }
    EXPECT_TRUE(have_same_detections(got, wanted, 0.25F)) << "after " << name;
    stream.reset();
    ASSERT_EQ(emulator::count_live_objects(), 0) << "after " << name;
  }
  EXPECT_GE(failed.size(), 23U);
}

TEST_F(OnEmulatedGpu, AnOldOrHiddenGpuIsNamed) {
  EXPECT_THAT(cuda::describe_gpu(), HasSubstr("emulated GPU (sm_90)"));
  control().capability = 75;
  EXPECT_THAT(error_of(cuda::describe_gpu), testing::AllOf(HasSubstr("sm_75"), HasSubstr("sm_80")));
  control().before_call = [](std::string_view /*call*/) { return CUDA_ERROR_NO_DEVICE; };
  EXPECT_THAT(error_of(cuda::describe_gpu), HasSubstr("CUDA_VISIBLE_DEVICES"));
}

TEST_F(OnEmulatedGpu, AutoDoesNotChooseIt) {
  EXPECT_EQ(Stream(std::make_shared<const Model>(toy_detector()), {}).engine()->device->info.name,
            "cpu");
}

}  // namespace
}  // namespace npu::test
