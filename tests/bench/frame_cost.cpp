// What a runtime's user pays besides the layers, as one line of JSON: frame-cost BINARY
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>

#include "runtime/engine/stream.h"
#include "runtime/format/binary.h"
#include "runtime/heads/detector.h"
#include "runtime/support/error.h"

namespace npu::test {
namespace {

template <typename Work>
double median_milliseconds(int runs, const Work& work) {
  std::vector<double> times;
  for (int i = 0; i < runs; ++i) {
    const auto start = std::chrono::steady_clock::now();
    work(i);
    times.push_back(
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
            .count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

double peak_resident_mebibytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") continue;
  double kibibytes = 0;
  status >> kibibytes;
  return kibibytes / 1024;
}

void measure(const std::string& path) {
  constexpr int kWidth = 1920;
  constexpr int kHeight = 1080;
  constexpr std::size_t kFrameBytes = kWidth * kHeight * 3 / 2;
  constexpr int kFrames = 4;  // As a camera has.
  std::vector<std::uint8_t> bytes(kFrames * kFrameBytes);
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = i % 251;
  const auto nv12 = [&](int index) {
    const std::uint8_t* luma = &bytes[index % kFrames * kFrameBytes];
    const std::uint8_t* chroma = luma + kFrameBytes * 2 / 3;
    return Frame{ColorModel::kYuv,
                 {{{luma, 1, kWidth}, {chroma, 2, kWidth, 1, 1}, {chroma + 1, 2, kWidth, 1, 1}}},
                 {0, 0, kWidth, kHeight}};
  };

  const double idle = peak_resident_mebibytes();
  std::shared_ptr<const Model> model;
  std::optional<Stream> stream;
  const double opening = median_milliseconds(1, [&](int /*run*/) {
    model = load_binary(path);
    stream.emplace(model, EngineOptions{});
  });
  if (!stream || !model->preprocessing) throw Error("the model takes no pictures", "Give another.");
  stream->skip_boxes_up_to(model->thresholds.score);
  Results results;
  Detector detector(model);
  const double frame = median_milliseconds(100, [&](int run) {
    stream->run(nv12(run), results);
    detector.detect(results, model->thresholds);
  });
  const double memory = peak_resident_mebibytes() - idle;

  ThreadTeam team(stream->engine()->threads);
  Preprocessor preprocessor(*model->preprocessing, team);
  std::vector<std::uint8_t> pixels(count_elements(model->inputs[0].shape));
  const double preprocessing =
      median_milliseconds(100, [&](int run) { preprocessor.run(nv12(run), pixels.data()); });
  fmt::print(R"({{"opening_ms":{},"memory_mib":{},"frame_ms":{},"preprocessing_ms":{}}})", opening,
             memory, frame, preprocessing);
}

}  // namespace
}  // namespace npu::test

int main(int count, char** words) {
  try {
    npu::test::measure(count > 1 ? words[1] : "");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
