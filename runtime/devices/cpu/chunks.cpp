#include "runtime/devices/cpu/chunks.h"

#include <algorithm>

#include "runtime/support/rounding.h"

namespace npu::cpu {
namespace {

/// The outputs whose taps all lie inside the input, at even steps.
Interval inner_outputs(const Window& window, const std::vector<View>& inputs, int axis,
                       std::int64_t outputs) {
  const auto is_even = [&](const View& input) { return input.axes[axis].table.empty(); };
  if (window.size > 1 && !std::ranges::all_of(inputs, is_even)) return {0, 0};
  const auto size = static_cast<int>(outputs);
  const int first = std::min(divide_up(window.pad_before, window.stride), size);
  const int room = inputs[0].axes[axis].size + window.pad_before - window.extent();
  return {first, room < 0 ? first : std::clamp(room / window.stride + 1, first, size)};
}

/// Whether the pixel after a row's last one is the next row's first, in all that the layer reads.
bool joins_rows(const Layer& layer) {
  const auto& convolution = std::get<Convolution>(layer.operation);
  const auto is_single = [](const Window& window) {
    return window.size == 1 && window.stride == 1 && window.pad_before == 0 &&
           window.pad_after == 0;
  };
  const auto runs_on = [](const View& view) {
    const Axis& rows = view.axes[1];
    const Axis& columns = view.axes[2];
    return rows.table.empty() && columns.table.empty() && rows.stride == columns.at(columns.size);
  };
  return is_single(convolution.rows) && is_single(convolution.columns) &&
         std::ranges::all_of(layer.inputs, runs_on) &&
         (!convolution.residual || runs_on(*convolution.residual));
}

}  // namespace

Chunks::Chunks(const Layer& layer, Shape output, int inner_pixels)
    : shape_(std::move(output)),
      inner_rows_(
          inner_outputs(std::get<Convolution>(layer.operation).rows, layer.inputs, 1, shape_[1])),
      inner_columns_(inner_outputs(std::get<Convolution>(layer.operation).columns, layer.inputs, 2,
                                   shape_[2])),
      inner_pixels_(inner_pixels),
      joins_rows_(joins_rows(layer)) {}

bool Chunks::has_border() const {
  return inner_rows_.size() < shape_[1] || inner_columns_.size() < shape_[2];
}

void Chunks::reserve(std::int64_t lines) {
  const std::int64_t chunks = lines * shape_[2] / kBorderPixels + 2;
  chunks_.reserve(chunks);
  for (std::vector<Run>& runs : runs_) runs.reserve(lines * (shape_[2] / 2 + 2) + chunks);
}

void Chunks::select(Marks mask, Interval lines) {
  pixels_ = 0;
  chunks_.clear();
  for (std::vector<Run>& runs : runs_) runs.clear();
  // Inner and border chunks both fill up in the order of the rows, so that a thread stays in one
  // part of the picture.
  Chunk inner{false};
  Chunk border{true};
  const auto width = static_cast<int>(shape_[2]);
  for (std::int64_t line = lines.first; line < lines.end; ++line) {
    const auto image = static_cast<int>(line / shape_[1]);
    const auto y = static_cast<int>(line % shape_[1]);
    const bool has_inner = y >= inner_rows_.first && y < inner_rows_.end;
    const int first = has_inner ? static_cast<int>(inner_columns_.first) : 0;
    const int end = has_inner ? static_cast<int>(inner_columns_.end) : 0;
    const std::uint8_t* row_mask = mask.empty() ? nullptr : &mask[line * width];
    add_masked(border, {image, y, 0, first}, row_mask);
    add_masked(inner, {image, y, first, end - first}, row_mask);
    add_masked(border, {image, y, end, width - end}, row_mask);
  }
  close(border);
  close(inner);
}

void Chunks::add_masked(Chunk& chunk, const Run& run, const std::uint8_t* row_mask) {
  if (row_mask == nullptr) {
    add(chunk, run);
    return;
  }
  const std::uint8_t* end = row_mask + run.x + run.length;
  for (const std::uint8_t* next = row_mask + run.x; next != end;) {
    const std::uint8_t* first = find_mark(next, end, 1);
    next = find_mark(first, end, 0);
    add(chunk,
        {run.image, run.y, static_cast<int>(first - row_mask), static_cast<int>(next - first)});
  }
}

void Chunks::add(Chunk& chunk, Run run) {
  const int capacity = chunk.is_border ? kBorderPixels : inner_pixels_;
  while (run.length > 0) {
    const int length = std::min(run.length, capacity - chunk.pixels);
    std::vector<Run>& runs = runs_[chunk.is_border ? 1 : 0];
    if (joins_rows_ && chunk.runs > 0 && runs.back().image == run.image &&
        runs.back().x + runs.back().length == (run.y - runs.back().y) * shape_[2] + run.x) {
      runs.back().length += length;
    } else {
      runs.push_back({run.image, run.y, run.x, length});
      ++chunk.runs;
    }
    chunk.pixels += length;
    run.x += length;
    run.length -= length;
    if (chunk.pixels == capacity) close(chunk);
  }
}

void Chunks::close(Chunk& chunk) {
  pixels_ += chunk.pixels;
  if (chunk.pixels > 0) chunks_.push_back(chunk);
  chunk = {chunk.is_border, 0, chunk.first_run + chunk.runs, 0};
}

}  // namespace npu::cpu
