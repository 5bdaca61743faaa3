#include <algorithm>
#include <cmath>

#include "runtime/format/checker.h"
#include "runtime/format/limits.h"

namespace npu {
namespace {

constexpr float kFarthest = 1e6F;

void check_level(const Checker& checker, const CellHead& head, const CellHead::Level& level) {
  const auto check_grid = [&](const View& view, int channels) {
    checker.check_read(view);
    const Shape shape = level.classes.shape();
    checker.require(shape.size() == 3 && view.shape() == Shape{shape[0], shape[1], channels} &&
                        view.axes[2].is_contiguous(),
                    "has tensors of the wrong shape");
  };
  const bool has_bins = head.coding == CellHead::Coding::kDistances;
  checker.check_read(level.boxes);
  checker.check_read(head.levels[0].classes);
  check_grid(level.classes, head.classes());
  check_grid(level.boxes, has_bins ? 4 * std::min(level.boxes.channels() / 4, kMaxBins) : 4);
  checker.require(level.objectness.has_value() == head.levels[0].objectness.has_value(),
                  "has an objectness on only some levels");
  if (level.objectness) check_grid(*level.objectness, 1);
  checker.require(level.extras.has_value() == (head.extras != CellHead::Extras::kNone),
                  "has the wrong tensors for its masks, keypoints or angles");
  if (level.extras) {
    checker.check_read(*level.extras);
    check_grid(*level.extras, head.is_oriented() ? 1 : head.count_extras());
  }
  checker.require(
      within(level.stride.width, 1, kMaxSide) && within(level.stride.height, 1, kMaxSide) &&
          within(level.anchor.width, 0, kFarthest) && within(level.anchor.height, 0, kFarthest),
      "has a stride or an anchor that is out of range");
}

void check_recipe(const Checker& checker, const Model& model, const CellHead& head) {
  checker.require(within(std::ssize(head.levels), 1, kMaxPieces), "has no levels, or too many");
  for (const CellHead::Level& level : head.levels) check_level(checker, head, level);
  checker.check_thresholds(head.built_in);
  for (const float number : {head.centre, head.shift, head.keypoints.gain, head.keypoints.centre})
    checker.require(std::abs(number) <= kFarthest, "has an offset that is out of range");
  checker.require(head.prototypes.has_value() == (head.extras == CellHead::Extras::kMask),
                  "has the wrong tensors for its masks");
  if (head.prototypes) {
    checker.check_read(*head.prototypes);
    checker.require(head.prototypes->axes.size() == 3 &&
                        head.prototypes->channels() == head.count_extras() &&
                        head.prototypes->axes[2].is_contiguous() && model.preprocessing,
                    "has prototypes of the wrong shape");
  }
  const int length = head.keypoints.length;
  checker.require(head.extras == CellHead::Extras::kKeypoints
                      ? within(length, 2, 3) && head.count_extras() % length == 0
                      : length == 0,
                  "has keypoints of the wrong length");
  checker.require(count_elements({head.cells(), std::int64_t{head.classes()} + head.count_extras() +
                                                    5}) <= kMaxElements,
                  "has more than 2^28 scores");
}

const Port& check_output(const Checker& checker, const Model& model, int output) {
  checker.require(within<std::int64_t>(output, 0, std::ssize(model.outputs) - 1) &&
                      model.outputs[output].port.type != ElementType::kString &&
                      model.outputs[output].source != Output::Source::kHead,
                  "reads an output that is not there");
  return model.outputs[output].port;
}

void check_recipe(const Checker& checker, const Model& model, const RowHead& head) {
  const auto check_field = [&](const std::optional<RowHead::Field>& field, int columns) {
    if (!field) return;
    check_output(checker, model, field->output);
    checker.require(within(field->row_length, 1, kMaxRun) && within(columns, 1, kMaxRun) &&
                        within(field->column, 0, field->row_length - columns),
                    "reads columns that are not there");
  };
  checker.require(std::ranges::is_permutation(head.order, RowHead().order) &&
                      (!head.label || head.classes == 1) &&
                      (!head.are_fractions || model.preprocessing),
                  "has columns that do not go together");
  checker.require(!head.keypoints || (within(head.keypoint_length, 2, 3) &&
                                      within(head.keypoint_count, 1, kMaxRun)),
                  "has keypoints of the wrong length");
  check_field(head.boxes, 4);
  check_field(head.scores, head.classes);
  check_field(head.label, 1);
  check_field(head.objectness, 1);
  if (head.keypoints) check_field(head.keypoints, head.keypoint_count * head.keypoint_length);
}

void check_recipe(const Checker& checker, const Model& model, const TaskHead& head) {
  using enum TaskHead::Task;
  const Port& port = check_output(checker, model, head.output);
  if (!head.reads_map()) return;
  const std::optional<MapLayout> map = MapLayout::of(head, port.shape);
  checker.require(map && model.preprocessing, "reads an output that is no map of a picture");
  const bool takes_one = head.task == kMatte || head.task == kDepth || head.task == kTextRegions;
  checker.require(!takes_one || map->channels == 1, "reads a map of more than one channel");
  checker.require(head.task != kText || std::ssize(head.alphabet) == map->channels,
                  "has an alphabet of the wrong size");
}

}  // namespace

void Checker::check_thresholds(const Thresholds& thresholds) const {
  require(within(thresholds.score, 0.0F, 1.0F) && within(thresholds.iou, 0.0F, 1.0F) &&
              within(thresholds.max_detections, 1, kMaxRun),
          "has a threshold that is out of range");
}

void check_head(Checker& checker, const Model& model) {
  checker.set_subject("the head");
  std::visit([&](const auto& recipe) { check_recipe(checker, model, recipe); }, model.head->recipe);
}

}  // namespace npu
