// A head's recipe as JSON, in the form that `--head FILE.json` takes.
#pragma once

#include <array>
#include <nlohmann/json_fwd.hpp>
#include <string_view>

#include "runtime/format/model.h"

namespace npu {

// The words of a recipe, each list in the order of its enumeration.
inline constexpr auto kCellCodingNames =
    std::to_array<std::string_view>({"distances", "sigmoids", "offsets", "priors", "darknet"});
inline constexpr auto kScoreNames =
    std::to_array<std::string_view>({"sigmoid", "geometric-mean", "softmax"});
inline constexpr auto kExtraNames =
    std::to_array<std::string_view>({"", "mask", "keypoints", "angle", "angle-logit"});
inline constexpr auto kRowCodingNames =
    std::to_array<std::string_view>({"corners", "centre-and-size", "corner-and-size"});
inline constexpr auto kActivationNames =
    std::to_array<std::string_view>({"none", "sigmoid", "softmax"});
inline constexpr auto kTaskNames = std::to_array<std::string_view>(
    {"classifier", "class-map", "matte", "depth", "embedding", "text-regions", "text", "heatmaps"});

/// With the model's thresholds and preprocessing. The model must have a head.
nlohmann::ordered_json describe_recipe(const Model& model);

}  // namespace npu
