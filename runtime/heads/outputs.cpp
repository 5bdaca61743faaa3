#include "runtime/heads/outputs.h"

#include <algorithm>

#include "runtime/arithmetic/transfer.h"
#include "runtime/heads/cell_decoder.h"
#include "runtime/host/onnx_session.h"
#include "runtime/support/error.h"

namespace npu {
namespace {

NamedArrays run_output_graph(const OutputGraph& graph, const Results& results) try {
  NamedArrays inputs;
  for (const auto& [port, concatenation] : graph.inputs)
    download(port, concatenation, results.memory(), inputs[port.name]);
  if (!results.output_session)
    results.output_session = std::make_shared<const OnnxSession>(graph.host.onnx, 1, true);
  return results.output_session->run(inputs);
} catch (const OnnxRuntimeError& error) {
  throw Error(fmt::format("the model's own decoding fails on this input: {}", error.what()),
              "Ask for the detections alone, which do not need it.");
}

}  // namespace

NamedArrays model_outputs(const Results& results) {
  const Model& model = *results.model();
  results.require_boxes_above(0);
  NamedArrays decoded;
  if (model.output_graph) decoded = run_output_graph(*model.output_graph, results);
  NamedArrays arrays;
  for (const Output& output : model.outputs) {
    Array& array = arrays[output.port.name];
    if (output.source != Output::Source::kHead) {
      results.read_output(output, array);
      continue;
    }
    array = model.output_graph ? decoded[output.port.name]
                               : CellDecoder(model, *model.cell_head()).output(results);
    if (array.type == ElementType::kFloat32 && output.port.type != array.type &&
        output.port.type != ElementType::kString)
      array = array.converted(output.port.type);
  }
  return arrays;
}

std::optional<Preprocessing> find_output_picture(const Model& model) {
  using enum TaskHead::Task;
  if (!model.preprocessing) return std::nullopt;
  Preprocessing layout = *model.preprocessing;
  const TaskHead* head = model.head ? model.head->task() : nullptr;
  const bool is_grey_map = head != nullptr && (head->task == kDepth || head->task == kMatte ||
                                               head->task == kTextRegions);
  if (!is_grey_map && (model.outputs.size() != 1 || model.outputs[0].port.shape.size() != 4))
    return std::nullopt;
  const Output& output = model.outputs[is_grey_map ? head->output : 0];
  const std::optional<MapLayout> map = MapLayout::of(
      is_grey_map ? *head : TaskHead{.channels_last = layout.channels_last}, output.port.shape);
  if (is_grey_map) layout = {.color = ColorOrder::kGray, .mean = {0}, .deviation = {255}};
  if (!map || map->channels != layout.channels() || output.port.type == ElementType::kString ||
      output.source == Output::Source::kHead)
    return std::nullopt;
  layout.height = map->height;
  layout.width = map->width;
  return layout;
}

OutputPicture read_output_picture(const Results& results) {
  const Model& model = *results.model();
  const TaskHead* head = model.head ? model.head->task() : nullptr;
  OutputPicture picture{find_output_picture(model).value_or(Preprocessing()), {}};
  Preprocessing& layout = picture.layout;
  if (layout.width > 0)
    results.read_output(model.outputs[head != nullptr ? head->output : 0], picture.values);
  if (layout.width == 0 || picture.values.type == ElementType::kString ||
      picture.values.size() != count_elements({layout.height, layout.width, layout.channels()})) {
    throw Error("the model's result is no picture", "Take its tensors instead.");
  }
  if (picture.values.type != ElementType::kFloat32)
    picture.values = picture.values.converted(ElementType::kFloat32);
  if (head != nullptr && layout.channels() == 1 &&
      (head->task == TaskHead::Task::kDepth || head->gives_logits)) {
    const auto [low, high] = std::ranges::minmax(picture.values.as<float>());
    layout.deviation = {high > low ? 255 / (high - low) : 0};
    layout.mean = {-low * layout.deviation[0]};
  }
  return picture;
}

}  // namespace npu
