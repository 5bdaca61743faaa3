#include "runtime/detections/labels.h"

#include "runtime/support/error.h"
#include "runtime/support/text.h"

namespace npu {

std::optional<int> count_classes(const Model& model) {
  if (!model.head) return std::nullopt;
  if (const CellHead* cells = model.head->cells()) return cells->classes();
  if (const RowHead* rows = model.head->rows())
    return rows->label ? std::nullopt : std::optional(rows->classes);
  const TaskHead& head = *model.head->task();
  const Shape& shape = model.outputs[head.output].port.shape;
  if (head.task == TaskHead::Task::kClasses) return static_cast<int>(count_elements(shape));
  if (head.task != TaskHead::Task::kClassMap) return 1;
  const int channels = MapLayout::of(head, shape).value_or(MapLayout()).channels;
  return channels > 1 ? std::optional(channels) : std::nullopt;
}

std::vector<int> parse_classes(std::string_view list, const std::vector<std::string>& labels,
                               std::optional<int> classes) {
  std::vector<int> chosen;
  for (const std::string& word : split(list, ",")) {
    const std::size_t before = chosen.size();
    for (int i = 0; i < std::ssize(labels); ++i) {
      if (labels[i] == word) chosen.push_back(i);
    }
    if (chosen.size() > before) continue;
    const int number = parse_number<int>(word).value_or(-1);
    if (number < 0 || (classes && number >= *classes)) {
      const std::vector<std::string> near = nearest(word, labels);
      throw Error(fmt::format("the model has no class \"{}\"", word),
                  near.empty() ? "Give labels or numbers from 0, with commas between them."
                               : fmt::format("The nearest labels are: {}.", join(near, ", ")));
    }
    chosen.push_back(number);
  }
  return chosen;
}

std::vector<std::pair<std::string, float>> parse_class_scores(std::string_view list) {
  std::vector<std::pair<std::string, float>> scores;
  for (const std::string_view entry : split(list, ",")) {
    const std::size_t sign = entry.rfind('=');
    const float score = parse_number<float>(trim(entry.substr(sign + 1))).value_or(-1);
    if (sign == std::string_view::npos || sign == 0 || !(score >= 0 && score <= 1)) {
      throw Error(fmt::format("\"{}\" is not a class and a score from 0 to 1", entry),
                  "Write them as person=0.5,car=0.3.");
    }
    scores.emplace_back(trim(entry.substr(0, sign)), score);
  }
  return scores;
}

}  // namespace npu
