#include "runtime/devices/cpu/reach.h"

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

template <int kStride>
void add_every(const std::uint8_t* __restrict source, std::int64_t count,
               std::uint8_t* __restrict target) {
  for (std::int64_t i = 0; i < count; ++i) target[i] |= source[i * kStride];
}

/// Marks the outputs along a row whose windows have a mark of the input's `line`.
void spread_along(const Window& window, Marks line, std::span<std::uint8_t> target) {
  for (int tap = 0; tap < window.size; ++tap) {
    const std::int64_t start = window.source(0, tap);
    const std::int64_t first = start < 0 ? (window.stride - 1 - start) / window.stride : 0;
    const std::int64_t end = std::min<std::int64_t>(
        std::ssize(target), (std::ssize(line) - start + window.stride - 1) / window.stride);
    if (first >= end) continue;
    const std::uint8_t* source = &line[start + first * window.stride];
    if (window.stride == 1) {
      add_every<1>(source, end - first, &target[first]);
    } else if (window.stride == 2) {
      add_every<2>(source, end - first, &target[first]);
    } else {
      for (std::int64_t x = first; x < end; ++x) target[x] |= source[(x - first) * window.stride];
    }
  }
}

}  // namespace

std::optional<Reach::PixelMap> Reach::map_pixels(const View& view, const Shape& shape, int axes) {
  const std::int64_t pixels = count_pixels(shape);
  const std::int64_t size = count_elements(shape) / pixels;
  const Interval channels = span_of({0, view.offset, {view.axes.begin() + axes, view.axes.end()}});
  const auto remainder = [&](std::int64_t position) { return (position % size + size) % size; };
  // The view's pixel lies inside one of the tensor's if no sum of remainders carries.
  std::int64_t end = remainder(channels.first) + channels.size();
  PixelMap map{{{{0}, {0}, {0}}}, true};
  std::int64_t stride = 1;
  for (int k = 0; k < axes; ++k) {
    const Axis& axis = view.axes[axes - 1 - k];
    std::vector<std::int32_t>& table = map.tables[2 - k];
    table.resize(axis.size);
    std::int64_t largest = 0;
    for (int i = 0; i < axis.size; ++i) {
      largest = std::max(largest, remainder(axis.at(i)));
      table[i] = static_cast<std::int32_t>((axis.at(i) - remainder(axis.at(i))) / size);
      map.is_identity = map.is_identity && table[i] == i * stride;
    }
    end += largest;
    stride *= axis.size;
  }
  const auto first = static_cast<std::int32_t>((channels.first - remainder(channels.first)) / size);
  for (std::int32_t& entry : map.tables[0]) entry += first;
  map.is_identity = map.is_identity && first == 0 && stride == pixels;
  return end <= size ? std::optional(std::move(map)) : std::nullopt;
}

Reach::Reach(const Layer& layer, std::span<const Tensor> tensors)
    : output_(tensors[layer.output].shape), resample_(std::get_if<Resample>(&layer.operation)) {
  const auto* convolution = std::get_if<Convolution>(&layer.operation);
  if (const auto* pool = std::get_if<MaxPool>(&layer.operation)) {
    rows_ = pool->rows;
    columns_ = pool->columns;
  } else if (convolution != nullptr) {
    rows_ = convolution->rows;
    columns_ = convolution->columns;
  }
  const bool has_windows = resample_ != nullptr || !is_pointwise(rows_) || !is_pointwise(columns_);
  if (has_windows) input_ = layer.inputs[0].shape();
  const bool is_local = has_windows || keeps_pixels(layer, output_);
  const auto add = [&](const View& view, bool is_windowed) {
    Source& source = sources_.emplace_back(Source{view.tensor, std::nullopt, is_windowed});
    if (is_local)
      source.map = map_pixels(view, tensors[view.tensor].shape, count_pixel_axes(output_));
  };
  for (const View& input : layer.inputs) add(input, has_windows);
  if (convolution != nullptr && convolution->residual) add(*convolution->residual, false);
}

std::size_t Reach::scratch_size() const {
  return input_.empty() ? 0 : count_pixels(input_) + input_[2];
}

void Reach::add_mapped(const PixelMap& map, Marks marks, std::uint8_t* target) {
  if (map.is_identity) {
    add_marks(marks.data(), std::ssize(marks), target);
    return;
  }
  const std::span<const std::int32_t> columns = map.tables[2];
  for (const std::int32_t image : map.tables[0]) {
    for (const std::int32_t row : map.tables[1]) {
      for (const std::int32_t column : columns) *target++ |= marks[image + row + column];
    }
  }
}

/// First down the columns into `line`, and then along it.
void Reach::spread(const std::uint8_t* marks, std::uint8_t* line, std::uint8_t* target) const {
  const std::int64_t height = input_[1];
  const std::int64_t width = input_[2];
  const int taps = resample_ != nullptr ? resample_->rows.count : rows_.size;
  for (std::int64_t image = 0; image < output_[0]; ++image, marks += height * width) {
    for (int y = 0; y < output_[1]; ++y, target += output_[2]) {
      std::fill_n(line, width, 0);
      for (int tap = 0; tap < taps; ++tap) {
        const int source = resample_ != nullptr
                               ? resample_->rows.indices[std::int64_t{y} * taps + tap]
                               : rows_.source(y, tap);
        if (source >= 0 && source < height) add_marks(marks + source * width, width, line);
      }
      if (!has_mark(Marks(line, width))) continue;
      if (resample_ == nullptr) {
        spread_along(columns_, Marks(line, width), std::span(target, output_[2]));
        continue;
      }
      const std::int32_t* index = resample_->columns.indices.data();
      for (std::int64_t x = 0; x < output_[2]; ++x) {
        for (int tap = 0; tap < resample_->columns.count; ++tap) target[x] |= line[*index++];
      }
    }
  }
}

void Reach::mark(std::span<const PixelMask> changes, std::uint8_t* scratch,
                 PixelMask& reached) const {
  bool has_changed = false;
  int windowed = 0;
  for (const Source& source : sources_) {
    const PixelMask& change = changes[source.tensor];
    if (change.count == 0) continue;
    if (!source.map || change.is_full()) reached.fill(true);
    has_changed = true;
    windowed += source.is_windowed ? 1 : 0;
  }
  if (!has_changed || reached.is_full()) return;
  const std::uint8_t* marks = nullptr;
  for (const Source& source : sources_) {
    const PixelMask& change = changes[source.tensor];
    if (change.count == 0 || !source.map) continue;
    if (!source.is_windowed) {
      add_mapped(*source.map, change.marks, reached.marks.data());
    } else if (windowed == 1 && source.map->is_identity) {
      marks = change.marks.data();
    } else {
      if (marks == nullptr) std::fill_n(scratch, scratch_size(), 0);
      marks = scratch;
      add_mapped(*source.map, change.marks, scratch);
    }
  }
  if (marks != nullptr) spread(marks, scratch + scratch_size() - input_[2], reached.marks.data());
  reached.recount();
}

}  // namespace npu::cpu
