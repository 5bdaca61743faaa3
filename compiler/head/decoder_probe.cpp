#include "compiler/head/decoder_probe.h"

#include <algorithm>
#include <cmath>

#include "compiler/graph/export.h"
#include "runtime/arithmetic/real.h"
#include "runtime/heads/cell_decoder.h"

namespace npu {
namespace {

constexpr float kAbsent = -12;  ///< The logit of a class that is not there.

/// The tolerance allows for constants that were stored as float16.
bool is_near(double a, double b, double unit = 1) {
  return std::abs(a - b) <= 2e-3 * (unit + std::abs(b));
}

/// The numbers of one row, from all outputs that have so many rows.
using Row = std::vector<double>;

Row gather_row(const NamedArrays& outputs, std::int64_t rows, std::int64_t row) {
  Row numbers;
  for (const auto& [name, array] : outputs) {
    const std::int64_t length = array.size() / rows;
    if (array.bytes.empty() || array.size() % rows != 0 || length > kLongestRow) continue;
    const bool is_transposed = !array.shape.empty() && array.shape.back() == rows;
    for (std::int64_t i = 0; i < length; ++i)
      numbers.push_back(array.get(is_transposed ? i * rows + row : row * length + i));
  }
  return numbers;
}

bool holds(const Row& row, double number, double unit = 1) {
  return std::ranges::any_of(row, [&](double each) { return is_near(each, number, unit); });
}

/// Each row in which the score stands, either beside the class's number or in that class's column.
std::vector<Row> find_rows(const NamedArrays& outputs, double score, int class_id, int classes) {
  constexpr std::size_t kMostRows = 256;
  std::vector<Row> found;
  for (const auto& [name, array] : outputs) {
    if (array.type != ElementType::kFloat32 || array.size() == 0) continue;
    const std::span<const float> values = array.as<float>();
    const std::int64_t last = array.shape.empty() ? 1 : array.shape.back();
    const std::int64_t others = array.size() / last;
    for (std::int64_t i = 0; i < std::ssize(values) && found.size() < kMostRows; ++i) {
      if (!is_near(values[i], score, 0)) continue;
      const auto add = [&](std::int64_t rows, std::int64_t row, std::int64_t columns,
                           std::int64_t column) {
        Row numbers = gather_row(outputs, rows, row);
        if (std::ranges::count(numbers, class_id) > 0 ||
            (column >= class_id && column - class_id <= columns - classes))
          found.push_back(std::move(numbers));
      };
      add(others, i / last, last, i % last);
      add(last, i % last, others, i / last);
      add(array.size(), i, 1, 0);
    }
  }
  return found;
}

/// A box's numbers for one axis, as an export may write them.
std::array<std::array<double, 2>, 3> list_spellings(double middle, double extent) {
  return {{{middle, extent},
           {middle - extent / 2, middle + extent / 2},
           {middle - extent / 2, extent}}};
}

bool holds_box(const Row& row, const BoxNumbers& box, const Size& unit) {
  constexpr double kPixel = 8;  // With the tolerance, a sixtieth of a pixel.
  const auto across = list_spellings(box[0], box[2]);
  const auto down = list_spellings(box[1], box[3]);
  const auto holds_both = [&](const std::array<double, 2>& numbers, double size) {
    return holds(row, numbers[0] / size, kPixel / size) &&
           holds(row, numbers[1] / size, kPixel / size);
  };
  for (std::size_t i = 0; i < across.size(); ++i) {
    if (holds_both(across[i], unit.width) && holds_both(down[i], unit.height)) return true;
  }
  return false;
}

/// Keypoints may be in pixels or in fractions, whatever the boxes are in.
bool holds_extras(const Row& row, const CellHead& head, const std::vector<float>& extras,
                  const Size& unit) {
  for (std::size_t i = 0; i < extras.size(); ++i) {
    const std::size_t axis = head.keypoints.length > 0 ? i % head.keypoints.length : 2;
    const double size = axis == 0 ? unit.width : axis == 1 ? unit.height : 1;
    if (!holds(row, extras[i] / size, 1 / size)) return false;
  }
  return true;
}

/// The centre and the size that four numbers of a row stand for, in each reading that gives a box.
std::vector<BoxNumbers> list_boxes(const Row& row, const Size& unit) {
  std::vector<BoxNumbers> boxes;
  for (std::size_t i = 0; i + 4 <= row.size(); ++i) {
    const double x = row[i] * unit.width;
    const double y = row[i + 1] * unit.height;
    const double third = row[i + 2] * unit.width;
    const double fourth = row[i + 3] * unit.height;
    boxes.push_back({x, y, third, fourth});
    boxes.push_back({(x + third) / 2, (y + fourth) / 2, third - x, fourth - y});
  }
  std::erase_if(boxes, [](const BoxNumbers& box) { return !(box[2] > 0.01 && box[3] > 0.01); });
  return boxes;
}

std::int64_t find_middle_cell(const CellHead::Level& level) {
  const std::int64_t columns = level.classes.axes[1].size;
  return (level.classes.axes[0].size - 1) / 2 * columns + columns / 2;
}

/// Numbers for a box that is small, and so is not clipped at the picture's edge.
double draw_box_number(const CellHead& head, int index, bool is_centred, Random& random) {
  using enum CellHead::Coding;
  if (head.coding == kDistances) return random.uniform(0.3, 0.9);
  if (index < 2) return is_centred ? 0 : random.uniform(0.1, 0.4);
  return (head.coding == kPriors ? 5 : 1) * random.uniform(-1.3, -1);
}

}  // namespace

struct DecoderProbe::Planted {
  BoxNumbers box{};
  std::vector<float> extras{};
  std::vector<Row> rows{};  ///< Those of the graph's outputs that have its score and its class.
};

DecoderProbe::DecoderProbe(const Graph& graph, const HeadLayout& layout,
                           const Preprocessing& picture)
    : graph_(graph), layout_(layout), picture_(picture) {
  try {
    session_.emplace(extract_onnx(graph, names_of(layout.outputs), layout.values()), 1, false);
  } catch (const OnnxRuntimeError&) {
    session_.reset();
  }
}

std::optional<NamedArrays> DecoderProbe::run(const NamedArrays& branches) const try {
  const auto is_branch = [&](const std::string& name) { return branches.contains(name); };
  if (!session_ || !std::ranges::all_of(session_->input_names(), is_branch)) return std::nullopt;
  return session_->run(branches);
} catch (const OnnxRuntimeError&) {
  return std::nullopt;
}

NamedArrays DecoderProbe::make_branches(float value) const {
  NamedArrays branches;
  for (const auto& [node, name, shape, parts] : layout_.branches) {
    branches[name] =
        float_array({1, shape[2], shape[0], shape[1]}, std::vector(count_elements(shape), value));
  }
  return branches;
}

/// A `cell` of −1 is every cell.
void DecoderProbe::set(NamedArrays& branches, const View& view, std::int64_t cell, int channel,
                       double value) const {
  auto* first =
      reinterpret_cast<float*>(branches.at(layout_.branches[view.tensor].value).bytes.data());
  std::fill_n(first + (view.offset + channel) * view.rows() + std::max<std::int64_t>(cell, 0),
              cell < 0 ? view.rows() : 1, static_cast<float>(value));
}

void DecoderProbe::set_side(NamedArrays& branches, const View& boxes, std::int64_t cell, int side,
                            double number) const {
  for (int bin = 0, bins = boxes.channels() / 4; bin < bins; ++bin) {
    set(branches, boxes, cell, side * bins + bin,
        bins == 1 ? number : std::max(3 - 4 * std::abs(bin - number), -6.0));
  }
}

NamedArrays DecoderProbe::make_empty_scene(const CellHead& head) const {
  NamedArrays branches = make_branches(0.25);
  for (const CellHead::Level& level : head.levels) {
    for (int i = 0; i < head.classes(); ++i) set(branches, level.classes, -1, i, kAbsent);
    if (level.objectness) set(branches, *level.objectness, -1, 0, kAbsent);
    if (head.scores == CellHead::Scores::kSoftmax) set(branches, level.classes, -1, 0, 0);
  }
  return branches;
}

bool DecoderProbe::is_reproduced_by(const CellHead& head) const {
  if (layout_.outputs.size() != 1 || head.output_shape() != layout_.outputs[0].shape) return false;
  Random random(1);
  NamedArrays branches = make_branches(0);
  for (auto& [name, array] : branches) {
    for (float& value : std::span(reinterpret_cast<float*>(array.bytes.data()), array.size()))
      value = static_cast<float>(random.uniform(-2, 2));
  }
  // Where there is suppression, few scores are high, so that the winners are clear.
  for (const CellHead::Level& level : head.levels) {
    if (head.form != CellHead::Form::kSuppressed) break;
    for (int i = 0; i < head.classes(); ++i) set(branches, level.classes, -1, i, kAbsent);
    for (int i = 0; i < 6; ++i) {
      const std::int64_t cell = random.below(level.classes.rows());
      const auto class_id = static_cast<int>(random.below(head.classes()));
      set(branches, level.classes, cell, class_id, random.uniform(0.5, 4));
    }
  }
  const std::optional<NamedArrays> outputs = run(branches);
  if (!outputs) return false;
  const Array& theirs = outputs->begin()->second;
  const FloatDecoder decoder(graph_, picture_, {"", head}, &layout_);
  const Array ours = CellDecoder(decoder.model(), head).output(decoder.load(branches));
  return theirs.shape == ours.shape && theirs.type == ElementType::kFloat32 &&
         std::ranges::equal(theirs.as<float>(), ours.as<float>(),
                            [](float a, float b) { return is_near(a, b); });
}

DecoderProbe::Planted DecoderProbe::plant(const CellHead& head, int index, bool is_centred,
                                          Random& random) const {
  const CellHead::Level& level = head.levels[index];
  const std::int64_t cell = find_middle_cell(level);
  // The last class shows whether the graph keeps them all.
  const int lowest = head.scores == CellHead::Scores::kSoftmax ? 1 : 0;
  const int class_id = index == 0
                           ? head.classes() - 1
                           : lowest + static_cast<int>(random.below(head.classes() - lowest));
  const double class_logit = random.uniform(1, 2);
  const double object_logit = random.uniform(2.5, 3.5);
  NamedArrays branches = make_empty_scene(head);
  set(branches, level.classes, cell, class_id, class_logit);
  if (level.objectness) set(branches, *level.objectness, cell, 0, object_logit);
  for (int side = 0; side < 4; ++side)
    set_side(branches, level.boxes, cell, side, draw_box_number(head, side, is_centred, random));
  for (int i = 0; i < head.count_extras(); ++i)
    set(branches, *level.extras, cell, i, random.uniform(-1, 1));

  const std::optional<NamedArrays> outputs = run(branches);
  const FloatDecoder floats(graph_, picture_, {"", head}, &layout_);
  const Results results = floats.load(branches);
  CellDecoder decoder(floats.model(), head);
  std::vector<Candidate> found;
  decoder.find_candidates(results, 0.5F, found);
  if (!outputs || found.size() != 1) return {};
  Planted planted{decoder.centred_box(results.memory(), found[0].cell),
                  decoder.extras(results.memory(), found[0].cell),
                  find_rows(*outputs, found[0].score, class_id, head.classes())};
  if (!level.objectness) return planted;
  // The graph may leave the product to its reader.
  for (Row& row : find_rows(*outputs, sigmoid(class_logit), class_id, head.classes())) {
    if (holds(row, sigmoid(object_logit), 0)) planted.rows.push_back(std::move(row));
  }
  return planted;
}

bool DecoderProbe::finds_objects_of(const CellHead& head) const {
  const Size whole{static_cast<float>(picture_.width), static_cast<float>(picture_.height)};
  Random random(2);
  for (int level = 0; level < std::ssize(head.levels); ++level) {
    const Planted planted = plant(head, level, false, random);
    const auto fits = [&](const Row& row) {
      return (holds_box(row, planted.box, {1, 1}) || holds_box(row, planted.box, whole)) &&
             (holds_extras(row, head, planted.extras, {1, 1}) ||
              holds_extras(row, head, planted.extras, whole));
    };
    if (std::ranges::none_of(planted.rows, fits)) return false;
  }
  return true;
}

bool DecoderProbe::keeps_duplicates(const CellHead& head) const {
  if (head.coding != CellHead::Coding::kDistances || head.levels[0].objectness) return false;
  constexpr double kWeakerLogit = 1.1;
  const CellHead::Level& level = head.levels[0];
  const std::int64_t cell = find_middle_cell(level);
  NamedArrays branches = make_empty_scene(head);
  set(branches, level.classes, cell, 0, 2);
  set(branches, level.classes, (cell + 1) % level.classes.rows(), 0, kWeakerLogit);
  // Boxes of 14 cells, one cell apart, have an IoU of 0.87.
  for (int side = 0; side < 4; ++side) set_side(branches, level.boxes, -1, side, 7);
  const std::optional<NamedArrays> outputs = run(branches);
  return outputs && !find_rows(*outputs, sigmoid(kWeakerLogit), 0, head.classes()).empty();
}

bool DecoderProbe::measure_anchors(CellHead& head) const {
  const Size whole{static_cast<float>(picture_.width), static_cast<float>(picture_.height)};
  // Anchors are mostly round numbers, which the graph's arithmetic has blurred.
  const auto tidy = [](double size) {
    const double round = std::round(size * 8) / 8;
    return static_cast<float>(std::abs(size - round) < 1e-4 * size ? round : size);
  };
  Random random(3);
  for (int index = 0; index < std::ssize(head.levels); ++index) {
    CellHead::Level& level = head.levels[index];
    level.anchor = {1, 1};
    const Planted planted = plant(head, index, true, random);
    const BoxNumbers& ours = planted.box;
    std::vector<BoxNumbers> boxes;
    for (const Row& row : planted.rows) {
      for (const Size& unit : {Size{1, 1}, whole})
        std::ranges::copy(list_boxes(row, unit), std::back_inserter(boxes));
    }
    if (boxes.empty()) return false;
    const BoxNumbers theirs = std::ranges::min(boxes, {}, [&](const BoxNumbers& box) {
      return std::hypot(box[0] - ours[0], box[1] - ours[1]);
    });
    level.anchor = {tidy(theirs[2] / ours[2]), tidy(theirs[3] / ours[3])};
    if (head.coding == CellHead::Coding::kPriors) {
      level.stride = {tidy(level.stride.width * theirs[0] / ours[0]),
                      tidy(level.stride.height * theirs[1] / ours[1])};
    }
    if (!(level.stride.width >= 1 && level.stride.height >= 1 && level.anchor.width < 1e6F &&
          level.anchor.height < 1e6F))
      return false;
  }
  return true;
}

}  // namespace npu
