// Layers in which each output comes from one element of each input. A thread computes a quad.
#pragma once

#include "runtime/devices/cuda/kernels/access.cuh"

namespace npu::cuda {

/// Stores `function(i)` for each channel of the thread's quad.
template <typename Function>
NPU_DEVICE void store_own(const Bases& bases, const Operand& operand, const ThreadQuad& own,
                          const Function& function) {
  const Elements output(bases, operand);
  output.store(output.row(own.row), own.channel, make_quad(function));
}

NPU_DEVICE Quad load_own(const Bases& bases, const Operand& operand, const ThreadQuad& own) {
  const Elements input(bases, operand);
  return input.quad(input.row(own.row), own.channel);
}

NPU_DEVICE std::int64_t combine(const Arithmetic& layer, std::int64_t a, std::int64_t b) {
  using Kind = Arithmetic::Kind;
  if (layer.kind == Kind::kDivide) return scale(quotient(a, b), layer.factor);
  const std::int64_t first = a * layer.factor.mantissa;
  const std::int64_t second = b * layer.second_mantissa;
  std::int64_t value = first + second;
  if (layer.kind == Kind::kMax) value = std::max(first, second);
  if (layer.kind == Kind::kMin) value = std::min(first, second);
  if (layer.kind == Kind::kMultiply) value = first * b;
  return round_shift(value, layer.factor.shift);
}

NPU_KERNEL arithmetic(Bases bases, ElementArguments arguments) {
  const ThreadQuad own(arguments.quads);
  if (!own.exists) return;
  const Quad a = load_own(bases, arguments.first, own);
  const Quad b = load_own(bases, arguments.second, own);
  store_own(bases, arguments.output, own,
            [&](int i) { return combine(arguments.arithmetic, a[i], b[i]); });
}

NPU_KERNEL table(Bases bases, ElementArguments arguments) {
  const ThreadQuad own(arguments.quads);
  if (!own.exists) return;
  const Quad values = load_own(bases, arguments.first, own);
  store_own(bases, arguments.output, own, [&](int i) {
    return load(bases, arguments.entries, values[i] + arguments.first.zero_point) -
           arguments.output.zero_point;
  });
}

NPU_KERNEL gather(Bases bases, ElementArguments arguments) {
  const ThreadQuad own(arguments.quads);
  if (!own.exists) return;
  const Elements indices(bases, arguments.first);
  const Elements rows(bases, arguments.second);
  const auto count = static_cast<int>(rows.size(2));
  const int index = indices.at(indices.row(0), own.row);
  const int row = std::min(std::max(index < 0 ? index + count : index, 0), count - 1);
  const Quad values = rows.quad(rows.row(row), own.channel);
  store_own(bases, arguments.output, own, [&](int i) { return values[i]; });
}

/// Copies one piece. The output operand is a view of that piece's place.
NPU_KERNEL rearrange(Bases bases, ElementArguments arguments) {
  const ThreadQuad own(arguments.quads);
  if (!own.exists) return;
  const Quad values = load_own(bases, arguments.first, own);
  store_own(bases, arguments.output, own,
            [&](int i) { return scale(values[i], arguments.arithmetic.factor); });
}

}  // namespace npu::cuda
