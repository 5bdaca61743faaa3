#include "compiler/lower/scales.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "runtime/arithmetic/fixed_point.h"
#include "runtime/arithmetic/real.h"

namespace npu {
namespace {

/// Zero must land on a step, which moves both ends of the range by up to half a step.
void set_scale(Tensor& tensor, const Range& range) {
  const double steps = tensor.largest();
  const double width = range.high - range.low;
  if (!(width > 0)) {
    tensor.scale = static_cast<float>(1 / steps);
    return;
  }
  tensor.zero_point = static_cast<int>(std::lround(-range.low / width * steps));
  tensor.scale = static_cast<float>(std::clamp(width / steps, 1e-20, 1e29));
}

/// A medium kernel cuts the low bits off its input. That rounds, if zero lies halfway between two
/// of the values that are left. The range's farther end stays where it is.
void center_zero_point(Tensor& tensor) {
  constexpr int kStep = 1 << kDroppedBits;
  const double below = tensor.zero_point;
  const double above = tensor.largest() - below;
  tensor.zero_point = (tensor.zero_point & -kStep) + kStep / 2;
  tensor.scale *= static_cast<float>(
      below > above ? below / tensor.zero_point : above / (tensor.largest() - tensor.zero_point));
}

void store_constant(Tensor& tensor, const std::vector<float>& values) {
  const std::size_t size = tensor.bits / 8;
  tensor.constant.resize(values.size() * size);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const int value = quantize(values[i], tensor);
    std::memcpy(&tensor.constant[i * size], &value, size);
  }
}

int count_bits(const Network& network, int tensor, const Widths& widths) {
  const int owner = network.scale_owner(tensor);
  const TensorPlan& plan = network.tensors[owner];
  if (plan.kind == TensorPlan::Kind::kIndices || plan.kind == TensorPlan::Kind::kExact) return 32;
  // A small constant costs nothing at 16 bits.
  if (plan.kind == TensorPlan::Kind::kConstant && !plan.is_weight) return 16;
  return plan.needs_16_bits || widths.tensors.contains(owner) ? 16 : 8;
}

}  // namespace

Widths Widths::all_wide(const Network& network) {
  Widths widths;
  for (int i = 0; i < std::ssize(network.tensors); ++i) widths.tensors.insert(i);
  for (int i = 0; i < std::ssize(network.layers); ++i) widths.layers.insert(i);
  return widths;
}

Widths pin_widths(const Network& network, const std::map<int, int>& layer_bits, Widths widths) {
  for (const int wanted : {8, 16}) {
    const auto pin = [&](std::set<int>& wide, int index) {
      wide.erase(index);
      if (wanted == 16) wide.insert(index);
    };
    for (const auto& [index, bits] : layer_bits) {
      if (bits != wanted) continue;
      const Layer& layer = network.model.layers[index];
      pin(widths.layers, index);
      pin(widths.tensors, network.scale_owner(layer.output));
      for (const int tensor : tensors_read(layer)) pin(widths.tensors, network.scale_owner(tensor));
    }
  }
  return widths;
}

std::vector<Tensor> assign_scales(const Network& network, const std::vector<TensorRanges>& ranges,
                                  const Widths& widths) {
  std::vector<Tensor> tensors = network.model.tensors;
  for (int i = 0; i < std::ssize(tensors); ++i) {
    Tensor& tensor = tensors[i];
    const TensorPlan& plan = network.tensors[i];
    const TensorRanges& own = ranges[network.scale_owner(i)];
    tensor.bits = count_bits(network, i, widths);
    if (tensor.bits == 32) {
      make_exact(tensor);
      if (plan.kind == TensorPlan::Kind::kIndices) tensor.scale = 1;
    } else {
      set_scale(tensor, tensor.bits == 8 ? own.narrow : own.wide);
      if (tensor.bits == 16 && widths.centered.contains(network.scale_owner(i)))
        center_zero_point(tensor);
    }
    if (plan.kind == TensorPlan::Kind::kConstant) store_constant(tensor, plan.values);
  }
  return tensors;
}

bool is_wide(const Network& network, int layer, const Widths& widths) {
  std::vector<int> tensors = tensors_read(network.model.layers[layer]);
  tensors.push_back(network.model.layers[layer].output);
  return widths.layers.contains(layer) || std::ranges::any_of(tensors, [&](int tensor) {
           return count_bits(network, tensor, widths) > 8;
         });
}

void make_room_for_residuals(const Network& network, const Widths& widths,
                             std::vector<TensorRanges>& ranges) {
  constexpr double kLargestRatio = 2.95;
  for (int i = 0; i < std::ssize(network.layers); ++i) {
    const Layer& layer = network.model.layers[i];
    const auto* convolution = std::get_if<Convolution>(&layer.operation);
    if (convolution == nullptr || !convolution->residual || is_wide(network, i, widths)) continue;
    const Range& added = ranges[network.scale_owner(convolution->residual->tensor)].narrow;
    Range& output = ranges[layer.output].narrow;
    const double added_width = added.high > added.low ? added.high - added.low : 1;
    // With some slack, so that a range that has been widened once stays as it is.
    if (added_width < 1.001 * kLargestRatio * (output.high - output.low)) continue;
    output.high = output.low + added_width / kLargestRatio;
  }
}

}  // namespace npu
