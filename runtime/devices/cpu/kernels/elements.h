// Sums and products, element by element, over many short rows at a time.
#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "runtime/arithmetic/memory.h"
#include "runtime/devices/cpu/kernels/exact_factor.h"
#include "runtime/devices/cpu/kernels/split_factor.h"

namespace npu::cpu {

struct ElementPlan {
  Memory memory;
  std::array<View, 2> inputs;  ///< Each has two axes or more.
  int output;
  Arithmetic arithmetic;                   ///< A sum or a product.
  std::optional<double> product_factor{};  ///< Without it, the numbers suit scale_split().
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
  if (!plan.product_factor && plan.arithmetic.kind == Arithmetic::Kind::kMultiply) {
    plan.memory.store(plan.output, first * length, rows * length,
                      [=, f = plan.arithmetic.factor](int i) {
                        return scale_split(a[i] * b[i], f.mantissa, 0, 0, f.shift);
                      });
    return;
  }
  if (plan.product_factor) {
    plan.memory.store(
        plan.output, first * length, rows * length,
        [=, f = *plan.product_factor](int i) { return round_exact(a[i] * f * b[i]); });
    return;
  }
  plan.memory.store(plan.output, first * length, rows * length,
                    [=, f = plan.arithmetic.factor, n = plan.arithmetic.second_mantissa](int i) {
                      return scale_split(a[i], f.mantissa, b[i], n, f.shift);
                    });
}

}  // namespace npu::cpu
