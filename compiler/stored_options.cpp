// What `npu parse` and `npu quantize` leave in an ONNX file, so that nothing is typed twice.
#include "compiler/options.h"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/support/error.h"
#include "runtime/support/json.h"

namespace npu {
namespace {

template <typename Value>
void recall_word(const Json& stored, const std::vector<std::string>& words,
                 std::optional<Value>& value) {
  const auto word = std::ranges::find(words, stored.get<std::string>());
  if (!value && word != words.end()) value = static_cast<Value>(word - words.begin());
}

void recall_picture(const Json& stored, PictureOptions& picture) {
  if (picture.mean.empty() && picture.deviation.empty()) {
    stored.at("mean").get_to(picture.mean);
    stored.at("std").get_to(picture.deviation);
  }
  recall_word(stored.at("color"), color_names(), picture.color);
  recall_word(stored.at("resize"), resize_names(), picture.resize);
  for (const ElementTraits& each : element_types()) {
    if (!picture.raw_type && stored.value("raw", "") == each.name) picture.raw_type = each.type;
  }
}

}  // namespace

void store_options(const Model& model, Graph& graph) {
  Json stored = Json::object();
  if (model.head)
    stored = {
        {"score", model.thresholds.score}, {"iou", model.thresholds.iou}, {"labels", model.labels}};
  if (const std::optional<Preprocessing>& steps = model.preprocessing) {
    stored["picture"] = {{"mean", steps->mean},
                         {"std", steps->deviation},
                         {"color", color_names()[static_cast<int>(steps->color)]},
                         {"resize", resize_names()[static_cast<int>(steps->resize)]},
                         {"raw", steps->raw_type ? traits(*steps->raw_type).name : ""}};
  }
  graph.metadata[kOptionsKey] = to_text(stored);
}

std::vector<std::string> recall_options(const Graph& graph, CompileOptions& options) {
  const auto text = graph.metadata.find(kOptionsKey);
  if (text == graph.metadata.end()) return {};
  try {
    const Json stored = Json::parse(text->second);
    if (stored.contains("picture") && find_picture_input(graph))
      recall_picture(stored["picture"], options.picture);
    if (!options.score && stored.contains("score")) options.score = stored["score"].get<float>();
    if (!options.iou && stored.contains("iou")) options.iou = stored["iou"].get<float>();
    return stored.value("labels", std::vector<std::string>());
  } catch (const Json::exception& error) {
    throw Error(
        fmt::format("the model's metadata \"{}\" is damaged: {}", kOptionsKey, error.what()),
        "Write the file again with `npu parse` or `npu quantize`, or delete that entry.");
  }
}

}  // namespace npu
