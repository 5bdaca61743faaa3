#include "runtime/format/head.h"

#include <algorithm>

#include "runtime/format/limits.h"

namespace npu {

std::int64_t CellHead::cells() const {
  std::int64_t count = 0;
  for (const Level& level : levels) count += level.classes.rows();
  return count;
}

Shape CellHead::output_shape() const {
  if (form == Form::kSuppressed) return {1, built_in.max_detections, 6};
  if (puts_cells_last()) return {1, 4 + classes() + count_extras(), cells()};
  return {1, cells(), 5 + classes() + count_extras()};
}

std::vector<int> CellHead::tensors() const {
  std::vector<int> list;
  for (const Level& level : levels)
    level.for_each_view([&](const View& view) { list.push_back(view.tensor); });
  if (prototypes) list.push_back(prototypes->tensor);
  return list;
}

std::optional<MapLayout> MapLayout::of(const TaskHead& head, Shape shape) {
  if (shape.empty() || std::ranges::min(shape) < 1 || count_elements(shape) > kMaxElements)
    return std::nullopt;
  if (head.task == TaskHead::Task::kText) {
    std::erase(shape, 1);
    if (shape.size() != 2) return std::nullopt;
    shape.insert(shape.begin() + (head.channels_last ? 0 : 1), 1);
  } else {
    while (shape.size() > 2 && shape[0] == 1) shape.erase(shape.begin());
    if (shape.size() == 2) shape.insert(head.channels_last ? shape.end() : shape.begin(), 1);
    if (shape.size() != 3) return std::nullopt;
  }
  if (!head.channels_last) shape = Shape{shape[1], shape[2], shape[0]};
  return MapLayout{static_cast<int>(shape[0]), static_cast<int>(shape[1]),
                   static_cast<int>(shape[2]), head.channels_last};
}

bool Head::gives_masks() const {
  return (cells() != nullptr && cells()->extras == CellHead::Extras::kMask) ||
         is(TaskHead::Task::kClassMap) || is(TaskHead::Task::kMatte);
}

bool Head::gives_keypoints() const {
  return (cells() != nullptr && cells()->extras == CellHead::Extras::kKeypoints) ||
         (rows() != nullptr && rows()->keypoints) || is(TaskHead::Task::kHeatmaps);
}

bool Head::gives_polygons() const {
  return (cells() != nullptr && cells()->is_oriented()) || is(TaskHead::Task::kTextRegions);
}

}  // namespace npu
