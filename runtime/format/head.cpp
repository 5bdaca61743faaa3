#include "runtime/format/head.h"

namespace npu {

std::int64_t GridHead::cells() const {
  std::int64_t count = 0;
  for (const Level& level : levels) count += level.classes.rows();
  return count;
}

Shape GridHead::output_shape() const {
  if (form == Form::kSuppressed) return {1, built_in.max_detections, 6};
  if (family == Family::kYolov8) return {1, 4 + classes() + extras(), cells()};
  return {1, cells(), 5 + classes()};
}

std::vector<int> GridHead::tensors() const {
  std::vector<int> list;
  for (const Level& level : levels) {
    list.insert(list.end(), {level.boxes.tensor, level.classes.tensor});
    if (level.objectness) list.push_back(level.objectness->tensor);
    if (level.extras) list.push_back(level.extras->tensor);
  }
  if (prototypes) list.push_back(prototypes->tensor);
  return list;
}

std::string_view head_name(const Head& head) {
  const auto* grid = std::get_if<GridHead>(&head);
  if (grid == nullptr) return std::holds_alternative<BoxList>(head) ? "ready boxes" : "classifier";
  if (grid->extras() > 0) return grid->prototypes ? "YOLOv8 with masks" : "YOLOv8 with keypoints";
  if (grid->family == GridHead::Family::kYolov8) return "YOLOv8";
  return grid->family == GridHead::Family::kYolov5 ? "YOLOv5" : "YOLOX";
}

}  // namespace npu
