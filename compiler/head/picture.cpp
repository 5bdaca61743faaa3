#include "compiler/head/picture.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "runtime/format/validate.h"
#include "runtime/support/error.h"

namespace npu {
namespace {

bool is_pair(const Port& port) {
  return count_elements(port.shape) == 2 && port.type != ElementType::kString;
}

/// A size is the width and then the height, unless its name calls it a shape, as Paddle's does.
std::vector<float> fill_pairs(const Graph& graph, const Preprocessing& steps) {
  std::vector<float> numbers;
  for (const Port& port : graph.inputs | std::views::drop(1)) {
    const auto is_called = [&](const char* word) {
      return port.name.find(word) != std::string::npos;
    };
    for (const int side : is_called("shape") ? std::array{steps.height, steps.width}
                                             : std::array{steps.width, steps.height})
      numbers.push_back(is_called("scale") ? 1 : static_cast<float>(side));
  }
  return numbers;
}

void spread_over_channels(std::vector<float>& values, int channels, const char* option) {
  if (values.size() == 1) values.resize(channels, values[0]);
  if (std::ssize(values) == channels) return;
  throw Error(fmt::format("{} gives {} numbers, but the input has {} channel{}", option,
                          values.size(), channels, channels == 1 ? "" : "s"),
              "Give one number, or one for each channel.");
}

}  // namespace

PictureOptions PictureOptions::or_else(const PictureOptions& others) const {
  const PictureOptions& numbers = normalizes() ? *this : others;
  return {numbers.mean,
          numbers.deviation,
          color ? color : others.color,
          resize ? resize : others.resize,
          raw_type ? raw_type : others.raw_type,
          pad_value ? pad_value : others.pad_value};
}

PictureOptions PictureOptions::of(const Preprocessing& steps) {
  return {steps.mean, steps.deviation, steps.color, steps.resize, steps.raw_type, steps.pad_value};
}

PictureOptions ultralytics_picture() {
  return {{0}, {255}, ColorOrder::kRgb, ResizeMode::kLetterbox};
}

void put_picture_first(Graph& graph) {
  if (std::ranges::count_if(graph.inputs, is_pair) + 1 == std::ssize(graph.inputs))
    std::ranges::stable_sort(graph.inputs, {}, is_pair);
}

std::optional<Preprocessing> find_picture_input(const Graph& graph) {
  if (graph.inputs.empty() || !std::ranges::all_of(graph.inputs | std::views::drop(1), is_pair))
    return std::nullopt;
  const Port& input = graph.inputs[0];
  const bool holds_pixels = traits(input.type).kind == 'f' || input.type == ElementType::kUint8 ||
                            input.type == ElementType::kInt8 || input.type == ElementType::kUint16;
  Shape shape = input.shape;
  // Three axes could as well be a batch of one sequence, unless they have colours.
  if (shape.size() == 3 && (shape[0] == 3 || (shape[0] > 1 && shape[2] == 3))) {
    shape.insert(shape.begin(), 1);
  }
  if (!holds_pixels || shape.size() != 4 || shape[0] != 1) return std::nullopt;
  const auto is_channels = [](std::int64_t size) { return size == 1 || size == 3; };
  Preprocessing steps;
  steps.channels_last = !is_channels(shape[1]);
  if (steps.channels_last) shape = {1, shape[3], shape[1], shape[2]};
  if (!is_channels(shape[1]) || std::min(shape[2], shape[3]) < 4 ||
      std::max(shape[2], shape[3]) > kMaxSide) {
    return std::nullopt;
  }
  steps.color = shape[1] == 1 ? ColorOrder::kGray : ColorOrder::kRgb;
  steps.height = static_cast<int>(shape[2]);
  steps.width = static_cast<int>(shape[3]);
  steps.other_inputs = fill_pairs(graph, steps);
  return steps;
}

Preprocessing complete_preprocessing(Preprocessing steps, const PictureOptions& given,
                                     PictureOptions usual) {
  const int channels = steps.channels();
  if (channels == 1) {
    usual.color.reset();
    if (usual.mean.size() > 1) usual.mean = usual.deviation = {};
  }
  const PictureOptions options =
      given.or_else(usual).or_else({{0}, {255}, steps.color, ResizeMode::kStretch});
  steps.mean = options.mean.empty() ? std::vector{0.0F} : options.mean;
  steps.deviation = options.deviation.empty() ? std::vector{1.0F} : options.deviation;
  steps.color = *options.color;
  steps.resize = *options.resize;
  steps.raw_type = options.raw_type;
  steps.pad_value = options.pad_value.value_or(steps.pad_value);
  if (steps.channels() != channels) {
    throw Error(fmt::format("--color {} does not fit the input, which has {} channel{}",
                            color_names()[static_cast<int>(steps.color)], channels,
                            channels == 1 ? "" : "s"),
                channels == 1 ? "Use --color gray." : "Use --color rgb or --color bgr.");
  }
  spread_over_channels(steps.mean, channels, "--mean");
  spread_over_channels(steps.deviation, channels, "--std");
  for (int i = 0; i < channels; ++i) {
    if (std::isnormal(steps.deviation[i]) && std::isfinite(steps.normalize(65535, i))) continue;
    throw Error(fmt::format("a mean of {} and a deviation of {} give no finite input",
                            steps.mean[i], steps.deviation[i]),
                "The input is (pixel - mean) / std, in pixel units: --std 255 gives 0 to 1.");
  }
  return steps;
}

}  // namespace npu
