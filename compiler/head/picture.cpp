#include "compiler/head/picture.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "runtime/format/validate.h"
#include "runtime/support/error.h"

namespace npu {
namespace {

void apply_family_defaults(const Graph& graph, const Head* head, Preprocessing& steps) {
  const bool is_colored = steps.color != ColorOrder::kGray;
  const auto* grid = std::get_if<GridHead>(head);
  const auto* list = std::get_if<BoxList>(head);
  const bool is_yolo = grid != nullptr || (list != nullptr && graph.outputs.size() == 1);
  steps.resize = is_yolo ? ResizeMode::kLetterbox : ResizeMode::kStretch;
  steps.mean = {0};
  steps.deviation = {255};
  if (grid != nullptr && grid->family == GridHead::Family::kYolox) {
    if (is_colored) steps.color = ColorOrder::kBgr;
    steps.resize = ResizeMode::kLetterboxTopLeft;
    steps.deviation = {1};
  }
  if (std::get_if<Classifier>(head) != nullptr) {
    steps.resize = ResizeMode::kCrop;
    // Ultralytics, which writes this key, trains its classifiers without ImageNet's statistics.
    if (is_colored && !graph.metadata.contains("imgsz")) {
      steps.mean = {123.675F, 116.28F, 103.53F};
      steps.deviation = {58.395F, 57.12F, 57.375F};
    }
  }
  if (traits(graph.inputs[0].type).kind != 'f') {
    steps.mean = {graph.inputs[0].type == ElementType::kInt8 ? 128.0F : 0.0F};
    steps.deviation = {1};
  }
}

void spread_over_channels(std::vector<float>& values, int channels, const char* option) {
  if (values.size() == 1) values.resize(channels, values[0]);
  if (std::ssize(values) == channels) return;
  throw Error(fmt::format("{} gives {} numbers, but the input has {} channel{}", option,
                          values.size(), channels, channels == 1 ? "" : "s"),
              "Give one number, or one for each channel.");
}

}  // namespace

std::optional<Preprocessing> find_picture_input(const Graph& graph) {
  if (graph.inputs.size() != 1) return std::nullopt;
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
  return steps;
}

std::optional<Preprocessing> choose_preprocessing(const Graph& graph, const Head* head,
                                                  const PictureOptions& options) {
  std::optional<Preprocessing> steps = find_picture_input(graph);
  const bool normalizes = !options.mean.empty() || !options.deviation.empty();
  if (!steps) {
    if (!normalizes && !options.color && !options.resize && !options.raw_type) return std::nullopt;
    throw Error(
        "--mean, --std, --color, --resize and --raw are for a model whose only input is "
        "one picture of 1 or 3 channels",
        "Leave them out, and give the model .npy or .npz files of what it takes.");
  }
  const int channels = steps->channels();
  apply_family_defaults(graph, head, *steps);
  if (normalizes) {
    steps->mean = options.mean.empty() ? std::vector{0.0F} : options.mean;
    steps->deviation = options.deviation.empty() ? std::vector{1.0F} : options.deviation;
  }
  steps->color = options.color.value_or(steps->color);
  steps->resize = options.resize.value_or(steps->resize);
  steps->raw_type = options.raw_type;
  if (steps->channels() != channels) {
    throw Error(fmt::format("--color {} does not fit the input, which has {} channel{}",
                            color_names()[static_cast<int>(steps->color)], channels,
                            channels == 1 ? "" : "s"),
                channels == 1 ? "Use --color gray." : "Use --color rgb or --color bgr.");
  }
  spread_over_channels(steps->mean, channels, "--mean");
  spread_over_channels(steps->deviation, channels, "--std");
  for (int i = 0; i < channels; ++i) {
    if (std::isnormal(steps->deviation[i]) && std::isfinite(steps->normalize(65535, i))) continue;
    throw Error(fmt::format("a mean of {} and a deviation of {} give no finite input",
                            steps->mean[i], steps->deviation[i]),
                "The input is (pixel - mean) / std, in pixel units: --std 255 gives 0 to 1.");
  }
  return steps;
}

}  // namespace npu
