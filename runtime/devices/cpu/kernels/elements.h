// Sums and products, element by element, over many short rows at a time.
#pragma once

#include <algorithm>
#include <array>

#include "runtime/arithmetic/memory.h"
#include "runtime/devices/cpu/kernels/exact_factor.h"

namespace npu::cpu {

struct ElementPlan {
  Memory memory;
  std::array<View, 2> inputs;  ///< Of two axes or more.
  int output;
  bool multiplies;
  std::array<double, 2> factors;  ///< A product has only the first.
};

/// Rows that differ only in their index along the last axis but one.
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
  const double f = plan.factors[0];
  const double g = plan.factors[1];
  if (plan.multiplies) {
    plan.memory.store(plan.output, first * length, rows * length,
                      [=](int i) { return round_exact(a[i] * f * b[i]); });
  } else {
    plan.memory.store(plan.output, first * length, rows * length,
                      [=](int i) { return round_exact(a[i] * f + b[i] * g); });
  }
}

}  // namespace npu::cpu
