// What `npu parse` and `npu quantize` leave in an ONNX file, so that nothing is typed twice.
#include "compiler/options.h"

#include <fmt/format.h>

#include <algorithm>

#include "inspect/recipe.h"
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
  if (stored.contains("pad")) picture.pad_value = std::clamp(stored["pad"].get<int>(), 0, 255);
  for (const ElementTraits& each : element_types()) {
    if (!picture.raw_type && stored.value("raw", "") == each.name) picture.raw_type = each.type;
  }
}

}  // namespace

void store_options(const Model& model, const Settled& settled, Graph& graph) {
  Json stored = Json::object();
  if (model.head)
    stored = {
        {"score", model.thresholds.score}, {"iou", model.thresholds.iou}, {"labels", model.labels}};
  if (settled.head) stored["head"] = model.head ? describe_recipe(model) : Json("none");
  if (settled.head && model.head) stored["head"].erase("preprocessing");
  if (const std::optional<Preprocessing>& steps = model.preprocessing; steps && settled.picture) {
    stored["picture"] = {{"mean", steps->mean},
                         {"std", steps->deviation},
                         {"color", color_names()[static_cast<int>(steps->color)]},
                         {"resize", resize_names()[static_cast<int>(steps->resize)]},
                         {"pad", steps->pad_value},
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
    if (stored.contains("head") && options.head.empty() && !options.recipes) {
      options.recipes.emplace();
      if (stored["head"] != "none")
        options.recipes->push_back(parse_recipe(to_text(stored["head"]), kOptionsKey));
    }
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
