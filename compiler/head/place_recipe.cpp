// Lays a recipe's parts over the channels of a model's last convolutions.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "compiler/head/head_layout.h"
#include "runtime/format/limits.h"
#include "runtime/support/rounding.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

/// A map of odd size is rounded up when it is halved, so its cells reach beyond the picture.
Size find_stride(const CellHead& head, const Shape& grid, const Preprocessing& picture) {
  const Size exact{static_cast<float>(picture.width) / static_cast<float>(grid[1]),
                   static_cast<float>(picture.height) / static_cast<float>(grid[0])};
  const std::int64_t power = std::bit_ceil(static_cast<unsigned>(std::ceil(exact.width)));
  const bool is_halved = divide_up<std::int64_t>(picture.width, power) == grid[1] &&
                         divide_up<std::int64_t>(picture.height, power) == grid[0];
  const auto side = static_cast<float>(power);
  return is_halved && head.coding != CellHead::Coding::kPriors ? Size{side, side} : exact;
}

/// One assignment of the recipe's branches to the model's.
class Placer {
 public:
  /// `anchors_per_cell` counts where neither the recipe nor the channels tell.
  Placer(const Recipe& recipe, const HeadLayout& layout, CellHead head, std::vector<int> order,
         int anchors_per_cell)
      : recipe_(recipe),
        layout_(layout),
        head_(std::move(head)),
        order_(std::move(order)),
        anchors_per_cell_(anchors_per_cell),
        anchors_(recipe.anchors.empty() && layout.is_cut ? recipe.usual_anchors : recipe.anchors) {}

  std::optional<CellHead> place(const Preprocessing& picture) {
    const std::size_t grids = layout_.grids.size();
    if ((!anchors_.empty() && anchors_.size() != grids) ||
        (!recipe_.strides.empty() && recipe_.strides.size() != grids))
      return std::nullopt;
    for (std::size_t grid = 0; grid < grids; ++grid) {
      if (layout_.grids[grid].size() != order_.size() || !add_levels(grid, picture))
        return std::nullopt;
    }
    const auto fits = [&](const CellHead::Level& level) {
      return level.classes.channels() == head_.classes() && level.boxes.channels() % 4 == 0 &&
             level.boxes.channels() == head_.levels[0].boxes.channels() &&
             level.boxes.channels() <= 4 * kMaxBins &&
             (!level.extras || level.extras->channels() == head_.count_extras()) &&
             std::min(level.stride.width, level.stride.height) >= 1;
    };
    const int length = head_.keypoints.length;
    if (!std::ranges::all_of(head_.levels, fits) || std::ssize(head_.levels) > kMaxPieces ||
        (length > 0 && head_.count_extras() % length != 0) ||
        (head_.scores == CellHead::Scores::kSoftmax && head_.classes() < 2))
      return std::nullopt;
    return head_;
  }

 private:
  [[nodiscard]] int branch_of(std::size_t grid, std::size_t index) const {
    return layout_.grids[grid][order_[index]];
  }

  [[nodiscard]] int count_anchors(std::size_t grid) const {
    if (!anchors_.empty()) return static_cast<int>(anchors_[grid].size());
    if (recipe_.anchors_per_cell > 0) return recipe_.anchors_per_cell;
    if (!head_.has_anchors()) return 1;
    const auto alone = std::ranges::find(head_.branches, "boxes");
    if (alone == head_.branches.end()) return anchors_per_cell_;
    const Shape& shape = layout_.branches[branch_of(grid, alone - head_.branches.begin())].shape;
    return static_cast<int>(shape[2] / 4);
  }

  /// The channels of a part for one anchor, or 0 where it takes what the others leave.
  [[nodiscard]] int count_channels(const std::string& part) const {
    if (part == "boxes") return head_.coding == CellHead::Coding::kDistances ? 4 * recipe_.bins : 4;
    if (part == "classes") return 0;
    if (part == "keypoints") return recipe_.keypoint_count * head_.keypoints.length;
    return part == "mask" ? head_.prototypes->channels() : 1;
  }

  /// Gives a level its views of one branch. Returns whether the channels fit.
  bool add_views(const std::string& parts, View view, CellHead::Level& level) const {
    const std::vector<std::string> names = split(parts, " ");
    std::vector<int> counts(names.size());
    std::ranges::transform(names, counts.begin(), [&](auto& part) { return count_channels(part); });
    const int rest = view.channels() - std::reduce(counts.begin(), counts.end());
    if (rest < 0 || std::ranges::count(counts, 0) != (rest > 0 ? 1 : 0)) return false;
    for (std::size_t i = 0; i < names.size(); ++i) {
      view.axes[2].size = counts[i] > 0 ? counts[i] : rest;
      (names[i] == "boxes"        ? level.boxes
       : names[i] == "classes"    ? level.classes
       : names[i] == "objectness" ? level.objectness.emplace()
                                  : level.extras.emplace()) = view;
      view.offset += view.channels();
    }
    return true;
  }

  bool add_levels(std::size_t grid, const Preprocessing& picture) {
    const int anchors = count_anchors(grid);
    const Shape& size = layout_.branches[layout_.grids[grid][0]].shape;
    for (int anchor = 0; anchor < anchors; ++anchor) {
      CellHead::Level& level = head_.levels.emplace_back();
      level.stride =
          recipe_.strides.empty() ? find_stride(head_, size, picture) : recipe_.strides[grid];
      if (!anchors_.empty()) level.anchor = anchors_[grid][anchor];
      for (std::size_t i = 0; i < order_.size(); ++i) {
        const int branch = branch_of(grid, i);
        View view = dense_view(branch, layout_.branches[branch].shape);
        if (view.channels() % anchors != 0) return false;
        view.axes[2].size /= anchors;
        view.offset = std::int64_t{anchor} * view.channels();
        if (!add_views(head_.branches[i], view, level)) return false;
      }
    }
    return anchors > 0;
  }

  const Recipe& recipe_;
  const HeadLayout& layout_;
  CellHead head_;
  std::vector<int> order_;  ///< For each of the recipe's branches, its place in a grid.
  int anchors_per_cell_;
  const Anchors& anchors_;
};

}  // namespace

std::vector<CellHead> place_recipe(const Recipe& recipe, const HeadLayout& layout,
                                   const Preprocessing& picture) {
  CellHead head = *recipe.head.cells();
  if (layout.prototypes.has_value() != (head.extras == CellHead::Extras::kMask)) return {};
  if (layout.prototypes) {
    const Shape& shape = layout.prototypes->shape;
    head.prototypes =
        dense_view(static_cast<int>(layout.branches.size()), {shape[2], shape[3], shape[1]});
  }
  const bool lacks_length =
      head.extras == CellHead::Extras::kKeypoints && head.keypoints.length == 0;
  const bool lacks_count = head.has_anchors() && recipe.anchors.empty() && !layout.is_cut &&
                           recipe.anchors_per_cell == 0 &&
                           std::ranges::count(head.branches, "boxes") == 0;
  std::vector<CellHead> placed;
  std::vector<int> order(head.branches.size());
  for (const int length : lacks_length ? std::vector{3, 2} : std::vector{head.keypoints.length}) {
    head.keypoints.length = length;
    for (const int anchors : lacks_count ? std::vector{3, 1, 2, 4, 5, 6} : std::vector{1}) {
      std::iota(order.begin(), order.end(), 0);
      do {
        if (auto found = Placer(recipe, layout, head, order, anchors).place(picture))
          placed.push_back(std::move(*found));
      } while (std::ranges::next_permutation(order).found);
    }
  }
  return placed;
}

}  // namespace npu
