#include "compiler/trial/told.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "compiler/data/samples.h"
#include "compiler/graph/export.h"
#include "compiler/support/statistics.h"
#include "media/synthetic.h"
#include "runtime/host/onnx_session.h"

namespace npu {
namespace {

PictureOptions scaled(float mean, float deviation) {
  return {{mean}, {deviation}};
}

/// The keys that ONNX defines for pictures.
PictureOptions read_onnx_metadata(const Graph& graph) {
  const auto says = [&](const char* key, const char* word) {
    return graph.metadata.contains(key) && graph.metadata.at(key) == word;
  };
  PictureOptions options;
  if (says("Image.NominalPixelRange", "NominalRange_0_255")) options = scaled(0, 1);
  if (says("Image.NominalPixelRange", "Normalized_0_1")) options = scaled(0, 255);
  if (says("Image.NominalPixelRange", "Normalized_1_1")) options = scaled(127.5F, 127.5F);
  if (says("Image.BitmapPixelFormat", "Rgb8")) options.color = ColorOrder::kRgb;
  if (says("Image.BitmapPixelFormat", "Bgr8")) options.color = ColorOrder::kBgr;
  return options;
}

/// Ultralytics writes these keys, and trains all of its models on RGB from 0 to 1.
bool is_by_ultralytics(const Graph& graph) {
  return graph.metadata.contains("imgsz") ||
         (graph.metadata.contains("stride") && graph.metadata.contains("names"));
}

float median_of(const Array& array) {
  std::vector<float> values = to_floats(array);
  std::erase_if(values, [](float value) { return std::isnan(value); });
  return values.empty() ? 0 : median(std::move(values));
}

/// The root of the mean variance within the channels of a convolution's output.
double spread_within_channels(const Array& array) {
  const std::span<const float> values = array.as<float>();
  const std::size_t run = array.size() / array.shape[1];
  double sum = 0;
  for (std::size_t first = 0; first < values.size(); first += run) {
    double mean = 0;
    for (const float value : values.subspan(first, run)) mean += value / static_cast<double>(run);
    for (const float value : values.subspan(first, run)) sum += (value - mean) * (value - mean);
  }
  return std::sqrt(sum / static_cast<double>(values.size()));
}

/// Runs the graph up to its first layer with weights, to see what happens to pixels on the way.
PictureOptions probe_first_layer(const Graph& graph, const Preprocessing& input,
                                 const Workers& workers) try {
  // To inputs from 0 to 1, the first layers of 15 trained models respond with 0.065 or more, or
  // with 0.014 or less where they are made for 0 to 255.
  constexpr double kFaintest = 0.03;
  const auto first = std::ranges::find_if(
      graph.nodes, [](const Node& node) { return node.is_any({"Conv", "MatMul", "Gemm"}); });
  if (first == graph.nodes.end() || graph.constant(first->inputs[0]) != nullptr) return {};
  const GraphIndex links(graph);
  const Node* last = &*first;
  for (const Node* next = nullptr; (next = links.only_consumer(last->outputs[0])) != nullptr;
       last = next) {
    const bool is_gain = next->is("Mul") && graph.constant(next->inputs[1]) != nullptr;
    if (!is_gain && !next->is("BatchNormalization")) break;
  }
  const OnnxSession session(extract_onnx(graph, {first->inputs[0], last->outputs[0]}), 1, false);
  const InputSpec spec{graph.inputs, complete_preprocessing(input, {})};
  const auto run = [&](const Image& image) {
    return session.run(prepare_frame(image.frame(), spec));
  };
  const float black = median_of(run({1, 1, {0, 0, 0}}).at(first->inputs[0]));
  const float gain = median_of(run({1, 1, {255, 255, 255}}).at(first->inputs[0])) - black;
  workers.reporter.detail(
      fmt::format("the graph takes inputs of 0 and 1 to {} and {}", black, black + gain));
  if (gain > 0 && (gain < 0.05F || black < -30 * gain)) return scaled(0, 1);
  if (gain > 0 && black < -0.3F * gain && black > -0.7F * gain) return scaled(0, 255);
  const Array response = run(synthetic_image(128, 128, 0)).at(last->outputs[0]);
  if (!first->is("Conv") || response.type != ElementType::kFloat32 || response.size() == 0 ||
      response.size() < 16 * response.shape[1])
    return {};
  const double spread = spread_within_channels(response);
  workers.reporter.detail(fmt::format("the first layer's response to 0..1 is {:.3g}", spread));
  return spread > 0 && spread < kFaintest ? scaled(0, 1) : PictureOptions();
} catch (const OnnxRuntimeError&) {
  return {};
}

}  // namespace

Told gather_told(const Graph& graph, const Preprocessing& input, const PictureOptions& given,
                 const Workers& workers) {
  Told told;
  const auto add = [&](const PictureOptions& options, const char* source) {
    if (!told.options.normalizes() && options.normalizes()) told.source = source;
    told.options = told.options.or_else(options);
  };
  add(given, "the options");
  PictureOptions stated = read_onnx_metadata(graph);
  if (input.channels() == 1) stated.color.reset();
  add(stated, "the metadata");
  if (const ElementType type = graph.inputs[0].type; traits(type).kind != 'f')
    add(scaled(type == ElementType::kInt8 ? 128 : 0, 1), "the input's type");
  // A wrapper that normalises may have kept the metadata of what it wraps, so the graph goes first.
  if (!told.options.normalizes()) add(probe_first_layer(graph, input, workers), "the graph");
  if (is_by_ultralytics(graph)) add({{0}, {255}, input.color}, "the metadata");
  return told;
}

}  // namespace npu
