// Sums and products, element by element, over many short rows at a time.
#pragma once

#include <algorithm>
#include <array>

#include "runtime/arithmetic/memory.h"
#include "runtime/devices/cpu/kernels/exact_factor.h"

namespace npu::cpu {

/// A sum takes each mantissa in two parts, whose products with 16-bit values fit 32 bits.
inline constexpr int kLowMantissaBits = 10;

struct ElementPlan {
  Memory memory;
  std::array<View, 2> inputs;  ///< Each has two axes or more.
  int output;
  Arithmetic arithmetic;  ///< A product, or a sum whose shift is more than kLowMantissaBits.
  double product_factor = 0;
};

/// Loads `rows` rows, which must differ only in their index along the last axis but one.
inline void load_rows(const Memory& memory, const View& view, std::int64_t first, int rows,
                      std::int32_t* __restrict values) {
  const Axis& inner = view.axes.back();
  const Axis& outer = view.axes[view.axes.size() - 2];
  const std::int64_t start = view.row_offset(first);
  const int count = rows * inner.size;
  if (inner.is_contiguous() && outer.table.empty() && outer.stride == inner.size) {
    memory.with_elements(view.tensor, [&, zero_point = memory.tensors[view.tensor].zero_point](
                                          const auto* elements) {
      for (int i = 0; i < count; ++i) values[i] = elements[start + i] - zero_point;
    });
  } else if (outer.table.empty() && outer.stride == 0) {
    memory.load(view, start, values);
    for (int done = inner.size; done < count; done *= 2)
      std::copy_n(values, std::min(done, count - done), values + done);
  } else {
    const std::int64_t index = first % outer.size;
    for (int i = 0; i < rows; ++i, values += inner.size)
      memory.load(view, start + outer.at(index + i) - outer.at(index), values);
  }
}

inline void combine_elements(const ElementPlan& plan, Scratch& scratch, std::int64_t first,
                             int rows) {
  std::int32_t* a = scratch.first.data();
  std::int32_t* b = scratch.second.data();
  load_rows(plan.memory, plan.inputs[0], first, rows, a);
  load_rows(plan.memory, plan.inputs[1], first, rows, b);
  const int length = plan.inputs[0].channels();
  if (plan.arithmetic.kind == Arithmetic::Kind::kMultiply) {
    plan.memory.store(plan.output, first * length, rows * length,
                      [=, f = plan.product_factor](int i) { return round_exact(a[i] * f * b[i]); });
    return;
  }
  constexpr int kLowMask = (1 << kLowMantissaBits) - 1;
  const int m = plan.arithmetic.factor.mantissa;
  const int n = plan.arithmetic.second_mantissa;
  const int shift = plan.arithmetic.factor.shift - kLowMantissaBits;
  plan.memory.store(plan.output, first * length, rows * length, [=](int i) {
    const int high = a[i] * (m >> kLowMantissaBits) + b[i] * (n >> kLowMantissaBits);
    const int low = a[i] * (m & kLowMask) + b[i] * (n & kLowMask);
    return (high + (low >> kLowMantissaBits) + (1 << (shift - 1))) >> shift;
  });
}

}  // namespace npu::cpu
