// The C interface, through the shared library.
#include <gst-npu.h>

#include <atomic>
#include <thread>

#include "runtime/engine/stream.h"
#include "runtime/format/binary.h"
#include "runtime/heads/detector.h"
#include "runtime/heads/outputs.h"
#include "tests/support/helpers.h"
#include "tests/support/models.h"

namespace npu::test {
namespace {

using OpenModel = std::unique_ptr<NpuModel, decltype(&npu_close)>;
using OwnedResult = std::unique_ptr<const NpuResult, decltype(&npu_free_result)>;

OpenModel open_in_memory(const Model& model) {
  const std::string bytes = serialize_binary(model);
  return {npu_open_memory(bytes.data(), bytes.size(), nullptr, 2), npu_close};
}

OwnedResult own(const NpuResult* result) {
  return {result, npu_free_result};
}

/// The toy detector's picture: grey, with one red cell.
class RedCell {
 public:
  static constexpr int kLeft = 3 * kToyCell;
  static constexpr int kTop = 5 * kToyCell;

  /// A plane is a letter for each of its bytes, for one pixel or, where it has two Ys or none, for
  /// two.
  RedCell(int format, const std::vector<std::string>& planes, int chroma_rows = 1)
      : frame{format, kToySide, kToySide, NPU_BT601_FULL} {
    constexpr int kPadding = 7;
    for (std::size_t i = 0; i < planes.size(); ++i) {
      const bool is_chroma = i > 0 && format != NPU_Y444;
      const int across = is_chroma || std::ranges::count(planes[i], 'Y') == 2 ? 2 : 1;
      std::vector<std::uint8_t>& bytes = bytes_[i];
      for (int y = 0; y < kToySide; y += is_chroma ? chroma_rows : 1) {
        for (int x = 0; x < kToySide; x += across) {
          const bool is_red = x / kToyCell * kToyCell == kLeft && y / kToyCell * kToyCell == kTop;
          for (const char letter : planes[i]) bytes.push_back(is_red ? red(letter) : 128);
        }
        bytes.resize(bytes.size() + kPadding);
        if (y == 0) frame.strides[i] = std::ssize(bytes);
      }
      frame.planes[i] = bytes.data();
    }
  }

  NpuFrame frame;

 private:
  static std::uint8_t red(char letter) {
    return letter == 'R' || letter == 'V' ? 255 : letter == 'Y' ? 76 : letter == 'U' ? 85 : 0;
  }

  std::array<std::vector<std::uint8_t>, 3> bytes_;
};

/// Subsampled chroma blurs the cell, and so lowers its score.
bool shows_red_cell(const OwnedResult& result, float top = RedCell::kTop) {
  if (!result || result->detection_count != 1) return false;
  const NpuDetection& box = *result->detections[0];
  return box.label == std::string("red") && box.class_id == 0 && box.score > 0.3F &&
         box.x == RedCell::kLeft && box.y == top && box.width == kToyCell &&
         box.height == kToyCell && box.keypoint_count == 0 && box.mask == nullptr;
}

TEST(Api, DescribesABinaryFromAFile) {
  TemporaryFolder folder;
  const std::string path = folder.write("toy.npu", serialize_binary(toy_detector()));
  const OpenModel model(npu_open(path.c_str(), "cpu", 0), npu_close);
  const NpuDescription& about = *npu_describe(model.get());
  ASSERT_EQ(about.input_count, 1U);
  EXPECT_STREQ(about.inputs[0].name, "images");
  EXPECT_EQ(about.inputs[0].type, NPU_FLOAT32);
  EXPECT_THAT(std::span(about.outputs[0].shape, about.outputs[0].rank), ElementsAre(1, 6, 64));
  EXPECT_STREQ(about.labels[about.label_count - 1], "blue");
  EXPECT_STREQ(about.head, "YOLOv8");
  EXPECT_EQ(about.width, kToySide);
  EXPECT_EQ(about.thresholds.max_detections, 300);
  EXPECT_STREQ(npu_version(), version());
}

TEST(Api, FindsTheSameBoxInEveryColourFormat) {
  const OpenModel model = open_in_memory(toy_detector());
  const std::vector<std::pair<int, std::vector<std::string>>> layouts = {
      {NPU_RGB, {"RGB"}},         {NPU_BGR, {"BGR"}},          {NPU_RGBX, {"RGBX"}},
      {NPU_BGRX, {"BGRX"}},       {NPU_XRGB, {"XRGB"}},        {NPU_XBGR, {"XBGR"}},
      {NPU_YUY2, {"YUYV"}},       {NPU_UYVY, {"UYVY"}},        {NPU_NV12, {"Y", "UV"}},
      {NPU_NV21, {"Y", "VU"}},    {NPU_I420, {"Y", "U", "V"}}, {NPU_Y42B, {"Y", "U", "V"}},
      {NPU_Y444, {"Y", "U", "V"}}};
  for (const auto& [format, planes] : layouts) {
    const RedCell picture(format, planes, format == NPU_Y42B ? 1 : 2);
    EXPECT_TRUE(
        shows_red_cell(own(npu_run_frame(model.get(), &picture.frame, NPU_DETECTIONS, nullptr))))
        << "format " << format;
  }
}

TEST(Api, TakesRowsFromTheBottomUpAndObeysThresholds) {
  const OpenModel model = open_in_memory(toy_detector());
  const RedCell picture(NPU_RGB, {"RGB"});
  NpuFrame flipped = picture.frame;
  flipped.planes[0] =
      static_cast<const char*>(flipped.planes[0]) + (kToySide - 1) * flipped.strides[0];
  flipped.strides[0] *= -1;
  EXPECT_TRUE(shows_red_cell(own(npu_run_frame(model.get(), &flipped, NPU_DETECTIONS, nullptr)),
                             kToySide - kToyCell - RedCell::kTop));
  const NpuThresholds strict{0.999F, 0.7F, 10};
  EXPECT_EQ(own(npu_run_frame(model.get(), &flipped, NPU_DETECTIONS, &strict))->detection_count,
            0U);
}

TEST(Api, GivesTheSessionsOutputsInResultsThatOutliveTheModel) {
  const auto source = std::make_shared<const Model>(random_model(1));
  const NamedArrays inputs = random_input(*source, 1);
  Results results;
  Stream(source, {"cpu", 1}).run(inputs, results);
  const NamedArrays wanted = model_outputs(results);
  for (const ElementType type : {ElementType::kFloat32, ElementType::kFloat64}) {
    const Array x = inputs.at("x").converted(type);
    const NpuTensor tensor{nullptr, static_cast<int>(type), x.shape.size(), x.shape.data(),
                           x.bytes.data()};
    const OwnedResult result =
        own(npu_run_tensors(open_in_memory(*source).get(), &tensor, 1, NPU_OUTPUTS, nullptr));
    ASSERT_EQ(result->output_count, wanted.size());
    for (const NpuTensor& output : std::span(result->outputs, result->output_count)) {
      const ArrayView view{ElementType::kFloat32,
                           {output.shape, output.rank},
                           static_cast<const std::uint8_t*>(output.data)};
      EXPECT_TRUE(Array(view, view.type) == wanted.at(output.name)) << output.name;
    }
  }
}

TEST(Api, SaysWhatIsWrongAndGoesOn) {
  const auto failure = [](const void* answer) {
    return answer == nullptr ? npu_error() : "no failure";
  };
  EXPECT_THAT(failure(npu_open("/none.npu", nullptr, 0)), HasSubstr("No such file"));
  EXPECT_THAT(failure(npu_open(nullptr, nullptr, 0)), HasSubstr("the path is NULL"));
  EXPECT_THAT(failure(npu_open_memory(nullptr, 0, nullptr, 0)), HasSubstr("is empty"));
  EXPECT_THAT(failure(npu_describe(nullptr)), HasSubstr("the model is NULL"));
  const std::string bytes = serialize_binary(toy_detector());
  EXPECT_THAT(failure(npu_open_memory(bytes.data(), bytes.size(), "tpu", 0)),
              HasSubstr("no device"));
  EXPECT_THAT(failure(npu_open_memory(bytes.data(), bytes.size(), "cpu", -1)),
              HasSubstr("-1 threads"));

  const OpenModel model = open_in_memory(toy_detector());
  const RedCell picture(NPU_NV12, {"Y", "UV"}, 2);
  const auto run_spoiled = [&](void (*spoil)(NpuFrame&)) {
    NpuFrame frame = picture.frame;
    spoil(frame);
    return failure(npu_run_frame(model.get(), &frame, NPU_DETECTIONS, nullptr));
  };
  EXPECT_THAT(run_spoiled([](NpuFrame& frame) { frame.format = 0; }), HasSubstr("no NpuFormat"));
  EXPECT_THAT(run_spoiled([](NpuFrame& frame) { frame.colorimetry = 9; }),
              HasSubstr("no NpuColorimetry"));
  EXPECT_THAT(run_spoiled([](NpuFrame& frame) { frame.planes[1] = nullptr; }),
              HasSubstr("is NULL"));
  EXPECT_THAT(run_spoiled([](NpuFrame& frame) { frame.strides[1] = 63; }),
              HasSubstr("rows of 64 bytes"));
  EXPECT_THAT(run_spoiled([](NpuFrame& frame) { frame.height = 0; }), HasSubstr("not empty"));
  EXPECT_THAT(run_spoiled([](NpuFrame& frame) { frame.height = 1 << 30; }),
              HasSubstr("more than 2^28"));
  EXPECT_THAT(failure(npu_run_frame(model.get(), &picture.frame, 0, nullptr)),
              HasSubstr("`wanted` is 0"));
  const NpuThresholds odd{2, 0.5F, 1};
  EXPECT_THAT(failure(npu_run_frame(model.get(), &picture.frame, NPU_DETECTIONS, &odd)),
              HasSubstr("a score of 2"));

  const Array zeros(ElementType::kFloat32, {kToySide, kToySide, 3});
  const auto run_tensor = [&](const char* name, int type, std::size_t rank) {
    const NpuTensor tensor{name, type, rank, zeros.shape.data(), zeros.bytes.data()};
    return failure(npu_run_tensors(model.get(), &tensor, 1, NPU_OUTPUTS, nullptr));
  };
  EXPECT_THAT(run_tensor("x", NPU_FLOAT32, 3), HasSubstr("by name: images"));
  EXPECT_THAT(run_tensor("images", NPU_FLOAT32, 2), HasSubstr("[1, 64, 64, 3]"));
  EXPECT_THAT(run_tensor("images", NPU_UINT8, 3), HasSubstr("as a frame"));
  EXPECT_THAT(run_tensor("images", 99, 3), HasSubstr("the type 99"));
  EXPECT_THAT(failure(npu_run_tensors(model.get(), nullptr, 0, NPU_OUTPUTS, nullptr)),
              HasSubstr("is missing"));
  EXPECT_TRUE(
      shows_red_cell(own(npu_run_frame(model.get(), &picture.frame, NPU_DETECTIONS, nullptr))));
}

TEST(Api, LetsThreadsShareAModelAndKeepsTheirErrorsApart) {
  const OpenModel model = open_in_memory(toy_detector());
  const RedCell picture(NPU_RGB, {"RGB"});
  std::atomic<int> right = 0;
  std::vector<std::jthread> threads;
  for (int wanted = 10; wanted < 14; ++wanted) {
    threads.emplace_back([&, wanted] {
      npu_run_frame(model.get(), &picture.frame, wanted, nullptr);
      for (int i = 0; i < 10; ++i) {
        if (shows_red_cell(
                own(npu_run_frame(model.get(), &picture.frame, 1 + i % 2 * 2, nullptr))) &&
            std::string(npu_error()).starts_with(fmt::format("`wanted` is {}", wanted)))
          ++right;
      }
    });
  }
  threads.clear();
  EXPECT_EQ(right, 40);
}

}  // namespace
}  // namespace npu::test
