// Reads from a model's outputs on some pictures which columns could be boxes, scores and classes.
#include <algorithm>
#include <cmath>
#include <ranges>

#include "compiler/head/recognize.h"
#include "compiler/support/statistics.h"

namespace npu {
namespace {

using Field = RowHead::Field;

/// Boxes in fractions may reach out of the picture, but not this far.
constexpr double kBeyondFractions = 4;

struct Column {
  Field field;
  std::vector<float> values{};  ///< Over all pictures.
  float low = HUGE_VALF;
  float high = -HUGE_VALF;
  bool is_whole = true;

  [[nodiscard]] bool is_constant() const { return low == high; }
  /// Unused rows may be filled with −1.
  [[nodiscard]] bool is_probability() const {
    return !is_whole && high <= 1 && (low >= 0 || low == -1);
  }
  [[nodiscard]] bool is_logit() const { return !is_whole && low < 0 && !is_probability(); }
};
using Columns = std::span<const Column>;

/// The columns of every output that has as many rows as the boxes' output has.
std::vector<Column> read_table(const Graph& graph, const std::vector<NamedArrays>& runs,
                               const Field& boxes) {
  constexpr std::int64_t kMostRows = 2048;  // Of each picture, evenly spread.
  const auto count_rows = [&](const NamedArrays& run) {
    return run.at(graph.outputs[boxes.output].name).size() / boxes.row_length;
  };
  const NamedArrays& fullest = *std::ranges::max_element(runs, {}, count_rows);
  std::vector<Column> table;
  for (int output = 0; output < std::ssize(graph.outputs); ++output) {
    const std::string& name = graph.outputs[output].name;
    const Array& example = fullest.at(name);
    const std::int64_t length = example.size() / count_rows(fullest);
    const auto fits = [&](const NamedArrays& run) {
      return run.at(name).size() == length * count_rows(run);
    };
    if (example.bytes.empty() || length > kLongestRow || !std::ranges::all_of(runs, fits)) continue;
    const bool is_transposed =
        output == boxes.output ? boxes.is_transposed : length > 1 && example.shape.back() != length;
    for (int index = 0; index < length; ++index) {
      Column& column =
          table.emplace_back(Field{output, static_cast<int>(length), index, is_transposed});
      for (const NamedArrays& run : runs) {
        const Array& array = run.at(name);
        for (std::int64_t row = 0, rows = count_rows(run); row < rows;
             row += 1 + rows / kMostRows) {
          const auto value = static_cast<float>(
              array.get(is_transposed ? index * rows + row : row * length + index));
          column.values.push_back(std::isfinite(value) ? value : 0);
        }
      }
      column.low = std::ranges::min(column.values);
      column.high = std::ranges::max(column.values);
      column.is_whole = std::ranges::all_of(column.values,
                                            [](float value) { return value == std::round(value); });
    }
  }
  return table;
}

/// For each row, `combine` over its columns.
std::vector<float> fold_rows(Columns columns, const auto& combine) {
  std::vector<float> folded = columns[0].values;
  for (const Column& column : columns.subspan(1))
    std::ranges::transform(folded, column.values, folded.begin(), combine);
  return folded;
}

std::vector<float> largest_by_row(Columns columns) {
  return fold_rows(columns, [](float a, float b) { return std::max(a, b); });
}

/// The first or the last of the columns, if that is the largest in most rows.
std::optional<int> find_background(Columns columns) {
  const std::vector<float> largest = largest_by_row(columns);
  for (const std::size_t index : {std::size_t{0}, columns.size() - 1}) {
    std::size_t wins = 0;
    for (std::size_t row = 0; row < largest.size(); ++row)
      wins += columns[index].values[row] == largest[row] ? 1 : 0;
    if (columns.size() > 1 && 10 * wins > 7 * largest.size()) return static_cast<int>(index);
  }
  return std::nullopt;
}

/// Reads a run of columns as one score for each class.
RowHead with_class_scores(RowHead head, Columns run) {
  const std::optional<int> background = find_background(run);
  if (run[0].is_logit()) {
    // Logits for a sigmoid are negative where there is nothing.
    const bool is_softmax = background && median(run[*background].values) > 0;
    head.activation = is_softmax ? RowHead::Activation::kSoftmax : RowHead::Activation::kSigmoid;
    if (is_softmax) head.background = background;
  } else if (run.size() > 1) {
    const float best_of_rest = median(largest_by_row(run.subspan(1)));
    if (std::ranges::all_of(fold_rows(run, std::plus{}),
                            [](float sum) { return std::abs(sum - 1) < 0.01F; })) {
      head.background = background;
    } else if (best_of_rest > 0.1F && best_of_rest > 50 * median(run[0].values)) {
      // Beside an objectness, the classes are not trained to be low where there is no object.
      head.objectness = run[0].field;
      run = run.subspan(1);
    }
  }
  head.scores = run[0].field;
  head.classes = static_cast<int>(run.size());
  return head;
}

/// Takes the columns at the end of the boxes' output for keypoints, if they are places in pixels.
void add_keypoints(RowHead& head, const std::vector<Column>& rest, const Preprocessing& picture) {
  const auto is_place = [&](const Column& column) {
    return !column.is_whole &&
           column.high > 0.25F * static_cast<float>(std::min(picture.width, picture.height));
  };
  const auto is_own = [&](const Column& column) {
    return column.field.output == head.boxes.output;
  };
  const auto first = std::ranges::find_if(
      rest, [&](const Column& each) { return is_own(each) && is_place(each); });
  const Columns own(first, std::find_if_not(first, rest.end(), is_own));
  const std::size_t length = own.size() > 2 && own[2].is_probability() ? 3 : 2;
  if (own.empty() || own.size() % length != 0 ||
      own[0].field.column + std::ssize(own) != head.boxes.row_length)
    return;
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (i % length < 2 && !is_place(own[i])) return;
  }
  head.keypoints = own[0].field;
  head.keypoint_length = static_cast<int>(length);
  head.keypoint_count = static_cast<int>(own.size() / length);
}

/// Of several columns of whole numbers, the picture's place in its batch is always 0 and comes
/// first, and a cell's index is larger than any class.
std::optional<Field> find_label(const std::vector<Column>& rest) {
  const Column* best = nullptr;
  const auto rank = [](const Column& column) {
    return std::pair(column.is_constant(), column.is_constant() ? -column.high : column.high);
  };
  for (const Column& column : rest) {
    if (column.is_whole && column.low >= -1 && (best == nullptr || rank(column) <= rank(*best)))
      best = &column;
  }
  return best != nullptr ? std::optional(best->field) : std::nullopt;
}

/// The readings of the columns that the boxes leave.
std::vector<RowHead> read_scores(RowHead head, std::vector<Column> rest,
                                 const Preprocessing& picture) {
  constexpr std::size_t kMostBesideLabel = 2;
  add_keypoints(head, rest, picture);
  std::erase_if(rest, [&](const Column& column) {
    return head.keypoints && column.field.output == head.keypoints->output &&
           column.field.column >= head.keypoints->column;
  });
  const std::optional<Field> label = find_label(rest);
  std::vector<RowHead> heads;
  for (auto first = rest.cbegin(); first != rest.cend();) {
    const auto ends_run = [](const Column& a, const Column& b) {
      return a.field.output != b.field.output || a.field.column + 1 != b.field.column ||
             a.is_probability() != b.is_probability() || a.is_whole != b.is_whole;
    };
    const auto last = std::adjacent_find(first, rest.cend(), ends_run);
    const Columns run(first, last == rest.cend() ? last : last + 1);
    first += std::ssize(run);
    if (label && run[0].is_probability() && run.size() <= kMostBesideLabel) {
      RowHead& labelled = *heads.insert(heads.begin(), head);
      labelled.label = label;
      labelled.scores = run.back().field;
      if (run.size() > 1) labelled.objectness = run[0].field;
    } else if (run[0].is_probability() || run[0].is_logit()) {
      heads.push_back(with_class_scores(head, run));
    }
  }
  return heads;
}

void add_readings(const std::vector<Column>& table, Columns boxes, const Preprocessing& picture,
                  std::vector<RowHead>& heads) {
  const auto is_small = [](const Column& column) { return column.high <= kBeyondFractions; };
  const bool are_fractions = std::ranges::all_of(boxes, is_small);
  if (std::ranges::any_of(boxes, [&](const Column& column) {
        return column.is_constant() || is_small(column) != are_fractions ||
               (are_fractions && column.is_whole);
      }))
    return;
  std::vector<Column> rest = table;
  const auto first = rest.begin() + (boxes.data() - table.data());
  rest.erase(first, first + 4);
  constexpr auto kOrders = std::to_array<std::array<int, 4>>(
      {{0, 1, 2, 3}, {1, 0, 3, 2}, {0, 2, 1, 3}, {2, 0, 3, 1}, {2, 3, 0, 1}});
  using enum RowHead::Coding;
  for (RowHead head :
       read_scores({.boxes = boxes[0].field, .are_fractions = are_fractions}, rest, picture)) {
    for (const std::array<int, 4>& order : kOrders) {
      for (const RowHead::Coding coding : {kCorners, kCentreAndSize, kCornerAndSize}) {
        head.order = order;
        head.coding = coding;
        heads.push_back(head);
      }
    }
  }
}

/// The ways in which an output may be a table with boxes in it.
std::vector<Field> list_layouts(int output, const Shape& shape) {
  constexpr std::int64_t kFewestTransposedRows = 100;
  constexpr std::int64_t kMostColumns = 2000;
  if (shape.size() < 2) return {};
  const std::int64_t last = shape.back();
  const std::int64_t before = shape[shape.size() - 2];
  std::vector<Field> layouts;
  if (last >= 4 && last <= kMostColumns) layouts.push_back({output, static_cast<int>(last)});
  if (before >= 4 && before <= kLongestRow && last > before && last >= kFewestTransposedRows)
    layouts.push_back({output, static_cast<int>(before), 0, true});
  return layouts;
}

}  // namespace

std::vector<RowHead> propose_rows(const Graph& graph, const Preprocessing& picture,
                                  const std::vector<NamedArrays>& runs) {
  std::vector<RowHead> heads;
  for (int output = 0; output < std::ssize(graph.outputs); ++output) {
    const auto size_in = [&](const NamedArrays& run) {
      return run.at(graph.outputs[output].name).bytes.size();
    };
    const Array& fullest =
        std::ranges::max_element(runs, {}, size_in)->at(graph.outputs[output].name);
    if (fullest.bytes.empty()) continue;
    for (const Field& layout : list_layouts(output, fullest.shape)) {
      const std::vector<Column> table = read_table(graph, runs, layout);
      const auto own = std::ranges::find(table, layout, &Column::field);
      for (int first = 0; own != table.end() && first + 4 <= layout.row_length; ++first) {
        // In a long row, the boxes come before the classes or after them.
        if (first <= 3 || first + 4 == layout.row_length)
          add_readings(table, Columns(own + first, 4), picture, heads);
      }
    }
  }
  return heads;
}

}  // namespace npu
