#include "inspect/summary.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "inspect/recipe.h"
#include "inspect/verdict.h"
#include "runtime/detections/labels.h"
#include "runtime/devices/device.h"
#include "runtime/support/json.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

Json summarize_port(const Port& port) {
  return {{"name", port.name}, {"type", traits(port.type).name}, {"shape", port.shape}};
}

Json summarize_layer(const Model& model, const Layer& layer) {
  const Tensor& output = model.tensors[layer.output];
  return {{"nodes", layer.nodes},
          {"kind", kind_name(layer.operation)},
          {"output", output.name},
          {"precision", is_wide(model, layer) ? "int16" : "int8"},
          {"macs", count_macs(model, layer)}};
}

Json summarize_accuracy(const Model& model, const Accuracy& accuracy) {
  return {{"samples", accuracy.samples},
          {"metric", metric_of(model).name},
          {"boxes", accuracy.boxes},
          {"agreement", or_null(accuracy.agreement)},
          {"sqnr_db", accuracy.sqnr}};
}

/// Returns null where there were no samples of the user's.
Json summarize_own_check(const Model& model) {
  if (!model.check || model.check->own.samples == 0) return nullptr;
  Json json = summarize_accuracy(model, model.check->own);
  json["held_out"] = model.check->is_held_out;
  json["calibration_samples"] = model.check->calibration_samples;
  return json;
}

std::vector<HostGraph::Node> list_host_nodes(const Model& model) {
  std::vector<HostGraph::Node> nodes;
  for (const Segment& segment : model.segments) {
    if (segment.host)
      nodes.insert(nodes.end(), segment.host->nodes.begin(), segment.host->nodes.end());
  }
  return nodes;
}

std::string spell_numbers(const std::vector<float>& values) {
  const bool all_same = std::ranges::count(values, values[0]) == std::ssize(values);
  return all_same ? fmt::format("{}", values[0]) : fmt::format("[{}]", fmt::join(values, ", "));
}

}  // namespace

std::string describe(const Preprocessing& steps) {
  return fmt::format("{}×{} {}, {}, (pixel - {}) / {}", steps.width, steps.height,
                     color_names()[static_cast<int>(steps.color)],
                     resize_names()[static_cast<int>(steps.resize)], spell_numbers(steps.mean),
                     spell_numbers(steps.deviation));
}

const std::vector<std::string>& color_names() {
  static const auto& names = *new std::vector<std::string>{"rgb", "bgr", "gray"};
  return names;
}

const std::vector<std::string>& resize_names() {
  static const auto& names =
      *new std::vector<std::string>{"letterbox", "letterbox-top-left", "stretch", "crop", "line"};
  return names;
}

Json summarize(const Preprocessing& steps) {
  const auto numbers = [](const std::vector<float>& values) {
    Json list = Json::array();
    for (const float value : values) list.push_back(as_written(value));
    return list;
  };
  return {{"width", steps.width},
          {"height", steps.height},
          {"color", color_names()[static_cast<int>(steps.color)]},
          {"resize", resize_names()[static_cast<int>(steps.resize)]},
          {"pad", steps.pad_value},
          {"mean", numbers(steps.mean)},
          {"std", numbers(steps.deviation)},
          {"raw", steps.raw_type ? Json(traits(*steps.raw_type).name) : Json()}};
}

Json summarize(const Model& model) {
  constexpr std::array kVerdicts = {"unchecked", "ruined", "thin", "passed"};
  const bool is_widened = model.check && model.check->widened.samples > 0;
  Json json = {
      {"format_version", model.format_version},
      {"compiler_version", model.compiler_version},
      {"target", model.schedule ? Json(model.schedule->target) : Json()},
      {"contexts", model.schedule ? model.schedule->contexts : 0},
      {"macs", count_macs(model)},
      {"device_macs", model.device_macs},
      {"host_nodes", Json::array()},
      {"labels", model.labels},
      {"inputs", Json::array()},
      {"outputs", Json::array()},
      {"preprocessing", model.preprocessing ? summarize(*model.preprocessing) : Json()},
      {"head", model.head ? Json(model.head->name) : Json()},
      {"head_recipe", model.head ? describe_recipe(model) : Json()},
      {"score", as_written(model.thresholds.score)},
      {"iou", as_written(model.thresholds.iou)},
      {"max_detections", model.thresholds.max_detections},
      {"verdict", kVerdicts[static_cast<std::size_t>(judge_model(model))]},
      {"accuracy", summarize_own_check(model)},
      {"widened_accuracy", is_widened ? summarize_accuracy(model, model.check->widened) : Json()},
      {"layers", Json::array()}};
  for (const HostGraph::Node& node : list_host_nodes(model))
    json["host_nodes"].push_back(node.name);
  for (const Port& input : model.inputs) json["inputs"].push_back(summarize_port(input));
  for (const Output& output : model.outputs) json["outputs"].push_back(summarize_port(output.port));
  for (const Layer& layer : model.layers) json["layers"].push_back(summarize_layer(model, layer));
  return json;
}

std::string describe_placement(const Model& model, bool in_full) {
  const std::vector<HostGraph::Node> nodes = list_host_nodes(model);
  std::string text = fmt::format(
      "device: {} layers, {:.3f} of {:.3f} GMAC\nhost: ", model.layers.size(),
      static_cast<double>(model.device_macs) / 1e9, static_cast<double>(count_macs(model)) / 1e9);
  if (nodes.empty())
    return text + (model.output_graph ? "no nodes, unless the model's own outputs are asked for"
                                      : "no nodes");
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const auto& [name, reason] : nodes) by_reason[reason].push_back(name);
  text += fmt::format("{} nodes, which need ONNX Runtime wherever the binary runs", nodes.size());
  for (auto& [reason, names] : by_reason) {
    const std::size_t count = names.size();
    if (!in_full && count > 4) {
      names.resize(3);
      names.push_back(fmt::format("and {} more (-v lists them)", count - 3));
    }
    text += fmt::format("\n  because {}: {}", reason, join(names, ", "));
  }
  return text;
}

std::string describe_reuse(const Model& model) {
  const std::int64_t bytes = count_held_bytes(model);
  const double mebibytes = static_cast<double>(bytes) / (1 << 20);
  if (bytes > kMaxHeldBytes)
    return fmt::format("reuse: none, since the tensors take {:.0f} MiB, which is more than {}",
                       mebibytes, kMaxHeldBytes >> 20);
  const auto lossy = std::ranges::count_if(
      model.tensors, [](const Tensor& tensor) { return tensor.reuse_threshold > 0; });
  return fmt::format(
      "reuse: {}; it keeps {:.1f} MiB of tensors",
      lossy > 0 ? fmt::format("with thresholds for {} tensors", lossy) : "only exact", mebibytes);
}

std::string describe_head(const Model& model) {
  if (!model.head) return "head: none, so the binary gives tensors and no boxes";
  const TaskHead* task = model.head->task();
  const bool has_classes = task == nullptr || task->task <= TaskHead::Task::kClassMap;
  if (!has_classes) return "head: " + model.head->name;
  const std::optional<int> classes = count_classes(model);
  return fmt::format("head: {}{}; score {}, IoU {}, at most {} boxes", model.head->name,
                     classes ? fmt::format(", {} class{}", *classes, classes == 1 ? "" : "es") : "",
                     model.thresholds.score, model.thresholds.iou, model.thresholds.max_detections);
}

std::string describe_port(const Port& port) {
  return fmt::format("\"{}\", {} {}", port.name, traits(port.type).name, to_string(port.shape));
}

}  // namespace npu
