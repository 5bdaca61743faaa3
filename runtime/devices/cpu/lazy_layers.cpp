#include "runtime/devices/cpu/lazy_layers.h"

#include <algorithm>
#include <ranges>

#include "runtime/heads/cell_decoder.h"

namespace npu::cpu {
namespace {

/// How much of a tensor the detections take.
enum class Need : std::uint8_t { kNothing, kSomePixels, kAll };

/// Whether each pixel of the view lies in the same pixel of a tensor with one picture. The view may
/// lack the batch axis.
bool keeps_pixels(const View& view, const Shape& shape) {
  if (shape.size() != 4 || shape[0] != 1 || view.axes.size() < 3 ||
      view.rows() != shape[1] * shape[2])
    return false;
  const Interval channels = span_of({0, view.row_offset(0), {view.axes.back()}});
  const View whole = dense_view(view.tensor, shape);
  return channels.first >= 0 && channels.end <= shape[3] &&
         std::equal(whole.axes.end() - 3, whole.axes.end() - 1, view.axes.end() - 3,
                    [](const Axis& a, const Axis& b) {
                      return a.size == b.size && b.table.empty() &&
                             (a.size == 1 || a.stride == b.stride);
                    });
}

/// By tensor.
std::vector<Need> find_needs(const Model& model, const CellHead& head) {
  std::vector<Need> needs(model.tensors.size());
  const auto need_pixels = [&](const View& view) {
    const bool is_local = keeps_pixels(view, model.tensors[view.tensor].shape);
    needs[view.tensor] = std::max(needs[view.tensor], is_local ? Need::kSomePixels : Need::kAll);
  };
  for (const CellHead::Level& level : head.levels) {
    level.for_each_view(need_pixels);
    needs[gate_of(head, level).tensor] = Need::kAll;
  }
  if (head.prototypes) needs[head.prototypes->tensor] = Need::kAll;
  for (const Download& download : model.segments[0].downloads) {
    for (const Concatenation::Piece& piece : download.concatenation.pieces)
      needs[piece.view.tensor] = Need::kAll;
  }
  for (const Layer& layer : std::views::reverse(model.layers)) {
    Need& need = needs[layer.output];
    if (need == Need::kNothing) continue;
    const auto* convolution = std::get_if<Convolution>(&layer.operation);
    if (need == Need::kSomePixels && convolution != nullptr) {
      std::ranges::for_each(layer.inputs, need_pixels);
      if (convolution->residual) need_pixels(*convolution->residual);
      continue;
    }
    need = Need::kAll;
    for (const int tensor : tensors_read(layer)) needs[tensor] = Need::kAll;
  }
  return needs;
}

/// Marks the input pixels that a convolution reads for the marked output pixels.
void mark_windows(const Convolution& convolution, const Shape& output, Marks wanted,
                  const Shape& input, std::span<std::uint8_t> needed) {
  const auto reach = [](const Window& window, std::int64_t index, std::int64_t size) {
    const std::int64_t first = window.source(static_cast<int>(index), 0);
    return Interval{std::max<std::int64_t>(first, 0), std::min(first + window.extent(), size)};
  };
  const std::uint8_t* end = wanted.data() + wanted.size();
  for (const std::uint8_t* mark = find_mark(wanted.data(), end, 1); mark != end;
       mark = find_mark(mark + 1, end, 1)) {
    const std::int64_t pixel = mark - wanted.data();
    const Interval rows = reach(convolution.rows, pixel / output[2], input[1]);
    const Interval columns = reach(convolution.columns, pixel % output[2], input[2]);
    for (std::int64_t y = rows.first; y < rows.end; ++y) {
      for (std::int64_t x = columns.first; x < columns.end; ++x) needed[y * input[2] + x] = 1;
    }
  }
}

}  // namespace

LazyLayers::LazyLayers(const Model& model) : model_(model), masks_(model.tensors.size()) {
  const CellHead* head = model.cell_head();
  if (head != nullptr && head->scores != CellHead::Scores::kSoftmax && model.segments.size() == 1) {
    const std::vector<Need> needs = find_needs(model, *head);
    for (const Layer& layer : model.layers) {
      if (needs[layer.output] != Need::kAll)
        masks_[layer.output].resize(count_pixels(model.tensors[layer.output].shape));
    }
    for (const CellHead::Level& level : head->levels)
      cells_.resize(std::max<std::size_t>(cells_.size(), level.classes.rows()));
  }
  for (const bool is_lazy : {false, true}) {
    first_ = static_cast<int>(order_.size());
    for (int i = 0; i < std::ssize(model.layers); ++i) {
      if (wanted(i).empty() != is_lazy) order_.push_back(i);
    }
  }
}

void LazyLayers::select(const Memory& memory, float score) {
  for (std::vector<std::uint8_t>& mask : masks_) std::ranges::fill(mask, score > 0 ? 0 : 1);
  if (!(score > 0)) return;
  const CellHead& head = *model_.cell_head();
  for (const CellHead::Level& level : head.levels) {
    const std::span cells = std::span(cells_).first(level.classes.rows());
    mark_scoring_cells(memory, head, level, score, cells);
    level.for_each_view([&](const View& view) {
      std::vector<std::uint8_t>& mask = masks_[view.tensor];
      add_marks(cells.data(), std::ssize(mask), mask.data());
    });
  }
  for (const int index : order_ | std::views::drop(first_) | std::views::reverse) {
    const Layer& layer = model_.layers[index];
    const Marks marks = wanted(index);
    if (!has_mark(marks)) continue;
    const auto& convolution = std::get<Convolution>(layer.operation);
    for (const View& input : layer.inputs) {
      if (masks_[input.tensor].empty()) continue;
      mark_windows(convolution, model_.tensors[layer.output].shape, marks,
                   model_.tensors[input.tensor].shape, masks_[input.tensor]);
    }
    if (!convolution.residual) continue;
    std::vector<std::uint8_t>& added = masks_[convolution.residual->tensor];
    add_marks(marks.data(), std::ssize(added), added.data());
  }
}

}  // namespace npu::cpu
