#include "runtime/devices/cuda/plan/layout.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>

#include "runtime/devices/placement.h"
#include "runtime/support/error.h"
#include "runtime/support/rounding.h"

namespace npu::cuda {
namespace {

/// A tensor's frames start on a line of the GPU's cache.
constexpr std::int64_t kLineBytes = 128;

std::uint32_t narrow_offset(std::int64_t offset) {
  if (offset <= std::numeric_limits<std::uint32_t>::max())
    return static_cast<std::uint32_t>(offset);
  throw Error(
      "the model has more than the cuda device can address: 4 GiB of packed weights, and "
      "64 GiB of tensors",
      "Run it on cpu.");
}

Place place_at(std::int64_t offset, std::int64_t bytes) {
  return {narrow_offset(offset / kChunkBytes),
          static_cast<std::uint32_t>(round_up(bytes, kLineBytes))};
}

bool continues(const Axis& outer, const Axis& inner) {
  return outer.table.empty() && inner.table.empty() &&
         outer.stride == std::int64_t{inner.stride} * inner.size;
}

Axis joined(const Axis& outer, const Axis& inner) {
  Axis both{outer.size * inner.size, inner.stride};
  for (int i = 0; !continues(outer, inner) && i < both.size; ++i)
    both.table.push_back(static_cast<int>(outer.at(i / inner.size) + inner.at(i % inner.size)));
  return both;
}

/// Whether every row starts a multiple of `count` elements into the tensor.
bool rows_are_aligned(const View& view, int count) {
  const auto is_aligned = [&](std::int64_t position) { return position % count == 0; };
  return is_aligned(view.offset) &&
         std::all_of(view.axes.begin(), view.axes.end() - 1, [&](const Axis& axis) {
           return axis.table.empty() ? axis.size == 1 || is_aligned(axis.stride)
                                     : std::ranges::all_of(axis.table, is_aligned);
         });
}

}  // namespace

// The constants start with one unused byte, since the offset 0 stands for no array.
Layout::Layout(const Model& model) : model_(model), constants_(1) {
  std::vector<int> order(model.layers.size());
  std::iota(order.begin(), order.end(), 0);
  const Placement placement = place_tensors(model, order, [](const Tensor& tensor) {
    return tensor.constant.empty() ? round_up(tensor.size_in_bytes(), kLineBytes) : 0;
  });
  frame_bytes_ = used_ = lasting_bytes_ = placement.size;
  for (std::size_t i = 0; i < model.tensors.size(); ++i) {
    const Tensor& each = model.tensors[i];
    places_.push_back(each.constant.empty() ? place_at(placement.offsets[i], each.size_in_bytes())
                                            : Place{store(each.constant).offset / kChunkBytes, 0});
  }
}

std::uint32_t Layout::store_bytes(std::span<const std::byte> bytes) {
  const auto start = round_up<std::int64_t>(std::ssize(constants_), kLineBytes);
  constants_.resize(narrow_offset(start + std::ssize(bytes)));
  std::memcpy(&constants_[start], bytes.data(), bytes.size());
  return static_cast<std::uint32_t>(start);
}

Operand Layout::describe(const View& view, const Tensor& tensor, Place place) {
  Operand operand{.place = place,
                  .offset = static_cast<std::uint32_t>(view.offset),
                  .bits = tensor.bits,
                  .zero_point = tensor.zero_point,
                  .has_whole_quads = tensor.bits <= 16 && view.axes.back().is_contiguous() &&
                                     view.channels() % kQuad == 0 && rows_are_aligned(view, kQuad)};
  std::ranges::transform(view.axes, operand.axes.end() - view.axes.size(), [&](const Axis& axis) {
    return Operand::Axis{Divisor::of(axis.size),
                         static_cast<std::uint32_t>(axis.stride),
                         {axis.table.empty() ? 0 : store(axis.table).offset}};
  });
  return operand;
}

Operand Layout::axes_of(const View& view) {
  return describe(view, tensor(view.tensor), places_[view.tensor]);
}

Operand Layout::rows_of(const View& view) {
  View simpler{view.tensor, view.offset, {}};
  std::vector<Axis>& axes = simpler.axes;
  for (const Axis& axis : std::span(view.axes).first(view.axes.size() - 1)) {
    if (axis.size == 1) {
      simpler.offset += axis.at(0);
    } else if (!axes.empty() && continues(axes.back(), axis)) {
      axes.back() = joined(axes.back(), axis);
    } else {
      axes.push_back(axis);
    }
  }
  // Axes beyond an operand's four are joined into the smallest tables that will do.
  while (axes.size() >= Operand().axes.size()) {
    auto best = axes.begin();
    for (auto each = best; each + 1 != axes.end(); ++each) {
      if (each[0].size * each[1].size < best[0].size * best[1].size) best = each;
    }
    best[0] = joined(best[0], best[1]);
    axes.erase(best + 1);
  }
  axes.push_back(view.axes.back());
  return axes_of(simpler);
}

Operand Layout::output_of(const Layer& layer) {
  return rows_of(dense_view(layer.output, tensor(layer.output).shape));
}

Operand Layout::add_temporary(const Tensor& like, std::int64_t rows, int channels) {
  const Place place = place_at(used_, rows * channels * (like.bits / 8));
  used_ += place.frame_bytes;
  frame_bytes_ = std::max(frame_bytes_, used_);
  return describe(dense_view(0, {rows, channels}), like, place);
}

Quads quads_of(std::int64_t rows, std::int64_t channels) {
  const auto in_row = divide_up<std::int64_t>(channels, kQuad);
  return {Divisor::of(in_row), static_cast<std::uint32_t>(rows * in_row)};
}

Pixels pixels_of(const Shape& shape) {
  return {Divisor::of(shape[1]), Divisor::of(shape[2])};
}

WindowArguments window_of(Layout& layout, const Layer& layer, const Window& down,
                          const Window& right) {
  const Tensor& output = layout.tensor(layer.output);
  return {quads_of(output.rows(), output.shape[3]),
          pixels_of(output.shape),
          layout.axes_of(layer.inputs[0]),
          layout.output_of(layer),
          down,
          right,
          Divisor::of(right.size)};
}

}  // namespace npu::cuda
