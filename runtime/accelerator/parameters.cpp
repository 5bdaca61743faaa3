// A layer's arrays of numbers, as they lie in on-chip memory: one after the other.
#include "runtime/accelerator/tile.h"

#include <algorithm>
#include <span>

namespace npu::accelerator {
namespace {

/// Copies an operation, replacing each array by what `visit` returns for the channels' part of it.
template <typename Visit>
struct ParameterMap {
  Interval channels;
  Visit visit;

  template <typename T>
  [[nodiscard]] std::vector<T> shared(const std::vector<T>& values) const {
    return visit(std::span(values));
  }

  template <typename T>
  [[nodiscard]] std::vector<T> own(const std::vector<T>& values, std::size_t all_channels) const {
    const std::size_t each = values.size() / all_channels;
    return visit(std::span(values).subspan(each * channels.first, each * channels.size()));
  }

  template <typename Weight>
  [[nodiscard]] CurveKernel<Weight> part(const CurveKernel<Weight>& kernel) const {
    const std::size_t all = kernel.bias.size();
    return {own(kernel.weights, all),    own(kernel.bias, all), own(kernel.shift, all),
            own(kernel.multiplier, all), kernel.curve,          kernel.residual_multiplier,
            own(kernel.gains, all)};
  }

  [[nodiscard]] WideKernel part(const WideKernel& kernel) const {
    const std::size_t all = kernel.bias.size();
    return {
        own(kernel.weights, all), own(kernel.bias, all),  own(kernel.factors, all), kernel.origin,
        shared(kernel.knots),     kernel.residual_factor, own(kernel.gains, all)};
  }

  Operation operator()(const Convolution& convolution) const {
    Convolution copy{convolution.rows, convolution.columns, convolution.groups, std::nullopt, {}};
    std::visit([&](const auto& kernel) { copy.kernel = part(kernel); }, convolution.kernel);
    return copy;
  }

  Operation operator()(const Table& table) const { return Table{shared(table.entries)}; }

  Operation operator()(const Softmax& softmax) const {
    return Softmax{shared(softmax.coarse), shared(softmax.fine), softmax.factor};
  }

  Operation operator()(const Normalization& layer) const {
    return Normalization{layer.by_row, layer.epsilon, shared(layer.gain), layer.shift,
                         shared(layer.offset)};
  }

  template <typename WithoutArrays>
  Operation operator()(const WithoutArrays& operation) const {
    return operation;
  }
};

template <typename Visit>
Operation map_parameters(const Layer& layer, const Interval& channels, const Visit& visit) {
  return std::visit(ParameterMap<const Visit&>{channels, visit}, layer.operation);
}

}  // namespace

Interval parameter_channels(const Layer& layer, const Region& region) {
  if (!std::holds_alternative<Convolution>(layer.operation)) return {};
  return {region.start.back(), region.start.back() + region.size.back()};
}

std::int64_t count_parameter_bytes(const Layer& layer, const Interval& channels) {
  if (std::holds_alternative<Resample>(layer.operation) ||
      std::holds_alternative<Rearrange>(layer.operation))
    return 0;
  std::size_t bytes = 0;
  map_parameters(layer, channels, [&]<typename T>(std::span<const T> values) {
    bytes += values.size_bytes();
    return std::vector<T>();
  });
  return static_cast<std::int64_t>(bytes);
}

void write_parameters(const Layer& layer, const Interval& channels, std::uint8_t* bytes) {
  map_parameters(layer, channels, [&]<typename T>(std::span<const T> values) {
    bytes = std::copy_n(reinterpret_cast<const std::uint8_t*>(values.data()), values.size_bytes(),
                        bytes);
    return std::vector<T>();
  });
}

Operation read_parameters(const Layer& layer, const Interval& channels, const std::uint8_t* bytes) {
  return map_parameters(layer, channels, [&]<typename T>(std::span<const T> stored) {
    std::vector<T> values(stored.size());
    std::copy_n(bytes, stored.size_bytes(), reinterpret_cast<std::uint8_t*>(values.data()));
    bytes += stored.size_bytes();
    return values;
  });
}

}  // namespace npu::accelerator
