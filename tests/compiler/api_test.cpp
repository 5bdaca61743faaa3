// The compiler's C library, on a model of one layer.
extern "C" {
#include <libavutil/log.h>
}

#include <future>
#include <iostream>
#include <latch>
#include <opencv2/core.hpp>
#include <opencv2/core/utils/logger.hpp>

#include "compiler/graph/proto.h"
#include "include/gst-npu-compiler.h"
#include "media/synthetic.h"
#include "runtime/support/json.h"
#include "tests/support/helpers.h"

namespace npu::test {
namespace {

using Compiled = std::unique_ptr<const NpuCompilation, decltype(&npu_free_compilation)>;
using Observe = std::function<bool(const NpuEvent&)>;

/// A convolution of 3 channels of 8×8 pixels into 2.
std::string small_onnx() {
  onnx::ModelProto model;
  model.set_ir_version(8);
  model.add_opset_import()->set_version(17);
  onnx::GraphProto& graph = *model.mutable_graph();
  const auto declare = [](onnx::ValueInfoProto* value, const char* name, int channels) {
    value->set_name(name);
    onnx::TypeProto::Tensor& type = *value->mutable_type()->mutable_tensor_type();
    type.set_elem_type(onnx::TensorProto::FLOAT);
    for (const int size : {1, channels, 8, 8}) type.mutable_shape()->add_dim()->set_dim_value(size);
  };
  declare(graph.add_input(), "x", 3);
  declare(graph.add_output(), "y", 2);
  onnx::TensorProto& weights = *graph.add_initializer();
  weights.set_name("w");
  weights.set_data_type(onnx::TensorProto::FLOAT);
  for (const int size : {2, 3, 1, 1}) weights.add_dims(size);
  for (const float value : {0.3F, -0.2F, 0.9F, 0.5F, 0.4F, -0.1F}) weights.add_float_data(value);
  onnx::NodeProto& node = *graph.add_node();
  node.set_op_type("Conv");
  node.add_input("x");
  node.add_input("w");
  node.add_output("y");
  return model.SerializeAsString();
}

class CompilerLibrary : public testing::Test {
 protected:
  /// `observe` returns whether to cancel.
  Compiled compile(std::vector<const char*> options, Observe observe = {}, int first_seed = 0) {
    std::vector<Image> images(6);
    std::vector<NpuFrame> frames;
    for (Image& image : images) {
      image = synthetic_image(20, 12, first_seed++);
      frames.push_back({NPU_BGR, image.width, image.height, 0, {image.pixels.data()}});
    }
    options.insert(options.begin(), "--std=255");
    options.push_back(nullptr);
    NpuCompileRequest request{model.c_str(), options.data(), frames.data(), frames.size()};
    if (observe) {
      request.user_data = &observe;
      request.observer = [](const NpuEvent* event, void* function) {
        return (*static_cast<Observe*>(function))(*event) ? 1 : 0;
      };
    }
    return {npu_compile(&request), npu_free_compilation};
  }

  static std::string bytes_of(const Compiled& compiled) {
    EXPECT_EQ(compiled->status, NPU_COMPILED) << compiled->error;
    return {static_cast<const char*>(compiled->binary), compiled->size};
  }

  TemporaryFolder folder;
  std::string model = folder.write("model.onnx", small_onnx());
  std::string output = folder.path() / "model.npu";
};

TEST_F(CompilerLibrary, CompilesFromMemoryAndReportsOnTheCallersThread) {
  std::set<std::string> finished;
  const Compiled compiled =
      compile({"-o", output.c_str()}, [&, caller = gettid()](const NpuEvent& event) {
        EXPECT_EQ(gettid(), caller);
        if (event.kind == NPU_PROGRESS && event.done == event.total) finished.insert(event.text);
        return false;
      });
  EXPECT_EQ(read_file(output, "binary"), bytes_of(compiled));
  EXPECT_THAT(finished, testing::IsSupersetOf({"read samples", "calibrate"}));
  const Json summary = Json::parse(compiled->summary);
  EXPECT_EQ(summary["verdict"], "thin");
  EXPECT_EQ(summary["accuracy"]["calibration_samples"], 5);
  NpuModel* opened = npu_open_memory(compiled->binary, compiled->size, nullptr, 1);
  ASSERT_NE(opened, nullptr) << npu_error();
  EXPECT_EQ(npu_describe(opened)->width, 8);
  npu_close(opened);
}

TEST_F(CompilerLibrary, StopsAtWhicheverEventCancelsItAndWritesNothing) {
  int events = 0;
  compile({}, [&](const NpuEvent& event) {
    events += event.kind == NPU_HEARTBEAT ? 0 : 1;
    return false;
  });
  for (const int last : {1, events / 4, events / 2, events}) {
    int seen = 0;
    const Compiled compiled = compile({"-o", output.c_str()}, [&](const NpuEvent& event) {
      return event.kind != NPU_HEARTBEAT && ++seen == last;
    });
    EXPECT_EQ(compiled->status, NPU_CANCELLED);
    EXPECT_EQ(seen, last);
    EXPECT_EQ(compiled->binary, nullptr);
    EXPECT_FALSE(std::filesystem::exists(output));
  }
}

TEST_F(CompilerLibrary, RunsTwoAtOnceThatGiveWhatEachGivesAlone) {
  const std::vector<std::vector<const char*>> options = {{"--precision=int8"}, {"--mean", "3"}};
  std::latch both_have_begun(2);
  const auto run = [&](int i) {
    bool has_begun = false;
    return bytes_of(compile(
        options[i],
        [&](const NpuEvent& event) {
          if (event.kind == NPU_PROGRESS && !std::exchange(has_begun, true))
            both_have_begun.arrive_and_wait();
          return false;
        },
        i));
  };
  std::future<std::string> second = std::async(std::launch::async, run, 1);
  const std::string first = run(0);
  EXPECT_EQ(first, bytes_of(compile(options[0])));
  EXPECT_EQ(second.get(), bytes_of(compile(options[1], {}, 1)));
}

TEST_F(CompilerLibrary, LeavesTheSettingsOfTheProcessAlone) {
  const auto settings = [] {
    return std::tuple(cv::Mat::getDefaultAllocator(), cv::utils::logging::getLogLevel(),
                      av_log_get_level(), std::cerr.rdstate());
  };
  const auto before = settings();
  folder.write("samples/a.jpg", encode_jpeg(synthetic_image(9, 9, 0)));
  folder.write("samples/b.y4m", "YUV4MPEG2 W2 H2 F1:1 C444\nFRAME\n" + std::string(12, 'a'));
  bytes_of(compile({"--calib", (folder.path() / "samples").c_str()}, [&](const NpuEvent& event) {
    EXPECT_NE(event.kind, NPU_WARNING) << event.text;
    EXPECT_EQ(settings(), before);
    return false;
  }));
  EXPECT_EQ(settings(), before);
}

TEST_F(CompilerLibrary, SaysWhatIsWrongWithARequest) {
  const auto error_for = [](const NpuCompileRequest* request) {
    const Compiled compiled(npu_compile(request), npu_free_compilation);
    EXPECT_EQ(compiled->status, NPU_COMPILE_FAILED);
    return std::string(compiled->error);
  };
  EXPECT_THAT(error_for(nullptr), HasSubstr("the request is NULL"));
  NpuCompileRequest request{};
  EXPECT_THAT(error_for(&request), HasSubstr("path is NULL"));
  const std::array<float, 2> values{};
  const std::int64_t size = 2;
  const NpuTensor tensor{nullptr, NPU_FLOAT32, 1, &size, values.data()};
  request = {.model = model.c_str(), .tensors = &tensor, .tensor_count = 1};
  EXPECT_THAT(error_for(&request), HasSubstr("has the shape [2]"));
  EXPECT_THAT(compile({"--presicion=int8"})->error, HasSubstr("--presicion"));
  EXPECT_THAT(compile({"-o", model.c_str()})->error, HasSubstr("which is an input"));
}

}  // namespace
}  // namespace npu::test
