// The runtime alone, for a build that has no `npu`: detect-frame BINARY NV12_FILE WIDTH HEIGHT
// SCORE
#include <cstdio>

#include "runtime/detections/json_line.h"
#include "runtime/format/binary.h"
#include "runtime/heads/detector.h"
#include "runtime/session/session.h"
#include "runtime/support/error.h"
#include "runtime/support/files.h"

namespace npu::test {
namespace {

void detect_frame(const std::vector<std::string>& words) {
  const std::shared_ptr<const Model> model = load_binary(words.at(1));
  const std::string bytes = read_file(words.at(2), "frame");
  const int width = std::stoi(words.at(3));
  const int height = std::stoi(words.at(4));
  const auto* luma = reinterpret_cast<const std::uint8_t*>(bytes.data());
  const std::uint8_t* chroma = luma + std::ptrdiff_t{width} * height;
  Thresholds thresholds = model->thresholds;
  thresholds.score = std::stof(words.at(5));

  Session session(model, {});
  session.skip_boxes_up_to(thresholds.score);
  Results results;
  session.run(Frame{ColorModel::kYuv,
                    {{{luma, 1, width}, {chroma, 2, width, 1, 1}, {chroma + 1, 2, width, 1, 1}}},
                    {0, 0, width, height}},
              results);
  JsonLine line = JsonLine::for_file(session.device().variant(), width, height);
  Detector detector(model);
  for (const Detection& detection : detector.detect(results, thresholds))
    line.add(detector.annotate(results, detection, model->labels));
  fmt::print("{}\n", line.text());
}

}  // namespace
}  // namespace npu::test

int main(int count, char** words) {
  try {
    npu::test::detect_frame({words, words + count});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
