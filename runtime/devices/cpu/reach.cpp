#include "runtime/devices/cpu/reach.h"

#include <ranges>

namespace npu::cpu {
namespace {

bool is_pointwise(const Window& window) {
  return window.size == 1 && window.stride == 1 && window.pad_before == 0 && window.pad_after == 0;
}

/// Whether each pixel of the output is made of the same pixel of each input.
bool keeps_pixels(const Layer& layer, const Shape& output) {
  const Operation& operation = layer.operation;
  if (std::holds_alternative<Reduce>(operation) || std::holds_alternative<MatMul>(operation) ||
      std::holds_alternative<Gather>(operation) || std::holds_alternative<GridSample>(operation))
    return false;
  return std::ranges::all_of(layer.inputs, [&](const View& input) {
    return input.axes.size() == output.size() &&
           std::equal(output.begin(), output.begin() + count_pixel_axes(output), input.axes.begin(),
                      [](std::int64_t size, const Axis& axis) { return size == axis.size; });
  });
}

void add_every_other(const std::uint8_t* __restrict source, std::int64_t count,
                     std::uint8_t* __restrict target) {
  for (std::int64_t i = 0; i < count; ++i) target[i] |= source[2 * i];
}

}  // namespace

std::optional<Reach::PixelMap> Reach::map_pixels(const View& view, const Shape& shape, int axes) {
  const std::int64_t size = count_elements(shape) / count_pixels(shape);
  const Interval channels = span_of({0, view.offset, {view.axes.begin() + axes, view.axes.end()}});
  const auto remainder = [&](std::int64_t position) { return (position % size + size) % size; };
  // The view's pixel lies inside one of the tensor's if no sum of remainders carries.
  std::int64_t end = remainder(channels.first) + channels.size();
  PixelMap map{{{{0}, {0}, {0}}}};
  for (int k = 0; k < axes; ++k) {
    const Axis& axis = view.axes[axes - 1 - k];
    std::vector<std::int64_t>& table = map.tables[2 - k];
    table.resize(axis.size);
    std::int64_t largest = 0;
    for (int i = 0; i < axis.size; ++i) {
      largest = std::max(largest, remainder(axis.at(i)));
      table[i] = (axis.at(i) - remainder(axis.at(i))) / size;
    }
    end += largest;
  }
  const std::int64_t first = (channels.first - remainder(channels.first)) / size;
  for (std::int64_t& entry : map.tables[0]) entry += first;
  map.has_even_columns = std::ranges::equal(
      map.tables[2], std::views::iota(0, static_cast<int>(map.tables[2].size())));
  return end <= size ? std::optional(std::move(map)) : std::nullopt;
}

Reach::Reach(const Layer& layer, std::span<const Tensor> tensors)
    : input_(layer.inputs[0].shape()),
      output_(tensors[layer.output].shape),
      resample_(std::get_if<Resample>(&layer.operation)) {
  const auto* convolution = std::get_if<Convolution>(&layer.operation);
  if (const auto* pool = std::get_if<MaxPool>(&layer.operation)) {
    rows_ = pool->rows;
    columns_ = pool->columns;
  } else if (convolution != nullptr) {
    rows_ = convolution->rows;
    columns_ = convolution->columns;
  }
  has_windows_ = resample_ != nullptr || !is_pointwise(rows_) || !is_pointwise(columns_);
  const Shape& shape = tensors[layer.output].shape;
  const bool is_local = has_windows_ || keeps_pixels(layer, shape);
  const auto add = [&](const View& view, bool is_windowed) {
    Source& source = sources_.emplace_back(Source{view.tensor, std::nullopt, is_windowed});
    if (is_local)
      source.map = map_pixels(view, tensors[view.tensor].shape, count_pixel_axes(shape));
  };
  for (const View& input : layer.inputs) add(input, has_windows_);
  if (convolution != nullptr && convolution->residual) add(*convolution->residual, false);
}

Reach::Extent Reach::extent(std::span<const PixelChanges> changes) const {
  Extent extent = Extent::kNone;
  for (const Source& source : sources_) {
    const PixelChanges& change = changes[source.tensor];
    if (change.count == 0) continue;
    if (!source.map || change.is_full()) return Extent::kAll;
    extent = Extent::kSome;
  }
  return extent;
}

void Reach::PixelMap::add_line(Marks marks, std::int64_t image, std::int64_t y,
                               std::uint8_t* target) const {
  const std::int64_t start = tables[0][image] + tables[1][y];
  const std::span<const std::int64_t> columns = tables[2];
  if (has_even_columns) {
    add_marks(&marks[start], std::ssize(columns), target);
    return;
  }
  for (const std::int64_t column : columns) *target++ |= marks[start + column];
}

/// Marks the outputs along a row whose windows have a mark of the input's `line`.
void Reach::spread_along(Marks line, std::uint8_t* target) const {
  if (resample_ != nullptr) {
    const std::int32_t* index = resample_->columns.indices.data();
    for (std::int64_t x = 0; x < output_.width; ++x) {
      for (int tap = 0; tap < resample_->columns.count; ++tap) target[x] |= line[*index++];
    }
    return;
  }
  const int stride = columns_.stride;
  for (int tap = 0; tap < columns_.size; ++tap) {
    const std::int64_t start = columns_.source(0, tap);
    const std::int64_t first = start < 0 ? (stride - 1 - start) / stride : 0;
    const std::int64_t end = std::min(output_.width, (input_.width - start + stride - 1) / stride);
    if (first >= end) continue;
    const std::uint8_t* source = &line[start + first * stride];
    if (stride == 1) {
      add_marks(source, end - first, target + first);
    } else if (stride == 2) {
      add_every_other(source, end - first, target + first);
    } else {
      for (std::int64_t x = first; x < end; ++x) target[x] |= source[(x - first) * stride];
    }
  }
}

void Reach::mark(std::span<const PixelChanges> changes, std::int64_t line, std::uint8_t* scratch,
                 std::uint8_t* marks) const {
  const std::int64_t image = line / output_.height;
  const auto y = static_cast<int>(line % output_.height);
  const auto add_sources = [&](bool are_windowed, std::int64_t row, std::uint8_t* target) {
    for (const Source& source : sources_) {
      if (source.is_windowed == are_windowed && source.map && changes[source.tensor].count > 0)
        source.map->add_line(changes[source.tensor].marks, image, row, target);
    }
  };
  std::fill_n(marks, output_.width, 0);
  add_sources(false, y, marks);
  if (!has_windows_) return;
  // First down the columns, and then along the row.
  std::fill_n(scratch, input_.width, 0);
  const int taps = resample_ != nullptr ? resample_->rows.count : rows_.size;
  for (int tap = 0; tap < taps; ++tap) {
    const int row = resample_ != nullptr ? resample_->rows.indices[std::int64_t{y} * taps + tap]
                                         : rows_.source(y, tap);
    if (row >= 0 && row < input_.height) add_sources(true, row, scratch);
  }
  if (const Marks columns(scratch, input_.width); has_mark(columns)) spread_along(columns, marks);
}

}  // namespace npu::cpu
