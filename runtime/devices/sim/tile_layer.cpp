#include "runtime/devices/sim/datapath.h"

#include <algorithm>

#include "runtime/accelerator/tile.h"

namespace npu::sim {
namespace {

/// Makes an operation's indices count from the region's corner, and from its operands'.
struct Rebase {
  const Model& model;
  const Layer& whole;
  const accelerator::Region& region;
  TileLayer& tile;

  [[nodiscard]] Interval reach(int axis) const {
    return input_range_along(model, whole, 0, axis, region);
  }

  void move_window(Window& window, int axis) const {
    const Interval wanted = reach(axis);
    const bool meets_input = wanted.end > 0 && wanted.first < whole.inputs[0].axes[axis].size;
    window.pad_before =
        static_cast<int>(meets_input ? std::max<std::int64_t>(-wanted.first, 0) : wanted.size());
  }

  void crop_taps(Taps& taps, int axis) const {
    const auto crop = [&](std::vector<std::int32_t>& values) {
      const auto first = values.begin() + region.start[axis] * taps.count;
      values = std::vector(first, first + region.size[axis] * taps.count);
    };
    crop(taps.indices);
    crop(taps.weights);
    const auto first = static_cast<int>(reach(axis).first);
    for (std::int32_t& index : taps.indices) index -= first;
  }

  void operator()(Convolution& convolution) const {
    move_window(convolution.rows, 1);
    move_window(convolution.columns, 2);
    if (convolution.groups > 1)
      convolution.groups =
          static_cast<int>(region.size[3] / accelerator::channel_unit(model, whole));
    if (tile.layer.inputs.size() == whole.inputs.size()) return;
    convolution.residual = tile.layer.inputs.back();
    tile.layer.inputs.pop_back();
  }

  void operator()(MaxPool& pool) const {
    move_window(pool.rows, 1);
    move_window(pool.columns, 2);
  }

  void operator()(Resample& resample) const {
    crop_taps(resample.rows, 1);
    crop_taps(resample.columns, 2);
  }

  void operator()(Normalization& normalization) const {
    if (!normalization.by_row) return;
    const View rows = crop_output(model, whole, region);
    std::vector<std::int32_t> gain;
    std::vector<std::int32_t> offset;
    for (std::int64_t row = 0; row < rows.rows(); ++row) {
      const std::size_t k = rows.row_offset(row) / rows.channels() % normalization.gain.size();
      gain.push_back(normalization.gain[k]);
      offset.push_back(normalization.offset[k]);
    }
    normalization.gain = gain;
    normalization.offset = offset;
  }

  void operator()(Rearrange& rearrange) const {
    Rearrange met;
    for (const auto& [operand, view] : tile.sources) {
      Shape& start = met.starts.emplace_back(rearrange.starts[operand]);
      for (std::size_t axis = 0; axis < start.size(); ++axis)
        start[axis] = std::max<std::int64_t>(start[axis] - region.start[axis], 0);
      met.factors.push_back(rearrange.factors[operand]);
    }
    rearrange = met;
  }

  template <typename WithoutIndices>
  void operator()(WithoutIndices& /*operation*/) const {}
};

}  // namespace

TileLayer::TileLayer(const Model& model, const Layer& whole, const accelerator::Region& region,
                     const std::uint8_t* parameters) {
  const auto add_tensor = [&](int index, const Shape& shape) {
    const Tensor& source = model.tensors[index];
    tensors.push_back({"", shape, source.bits, source.scale, source.zero_point});
    return static_cast<int>(tensors.size()) - 1;
  };
  for (int operand = 0; operand < accelerator::count_operands(whole); ++operand) {
    const std::optional<View> view = crop_operand(model, whole, operand, region);
    if (!view) continue;
    sources.emplace_back(operand, *view);
    layer.inputs.push_back(dense_view(add_tensor(view->tensor, view->shape()), view->shape()));
  }
  layer.output = add_tensor(whole.output, region.size);
  layer.operation =
      accelerator::read_parameters(whole, parameter_channels(whole, region), parameters);
  std::visit(Rebase{model, whole, region, *this}, layer.operation);
}

}  // namespace npu::sim
