// The reference kernels of layers in which each output comes from one element of each input.
#pragma once

#include <algorithm>
#include <cstring>

#include "runtime/arithmetic/fixed_point.h"
#include "runtime/arithmetic/row.h"

namespace npu {

inline void compute(const Arithmetic& layer, const Row& row) {
  std::int32_t* a = row.scratch.first.data();
  std::int32_t* b = row.scratch.second.data();
  row.load(0, a);
  row.load(1, b);
  const Factor factor = layer.factor;
  const auto combine = [&, second = layer.second_mantissa](auto operation) {
    row.store([=](int i) {
      return round_shift(
          operation(std::int64_t{a[i]} * factor.mantissa, std::int64_t{b[i]} * second),
          factor.shift);
    });
  };
  switch (layer.kind) {
    case Arithmetic::Kind::kAdd:
      combine([](std::int64_t x, std::int64_t y) { return x + y; });
      break;
    case Arithmetic::Kind::kMax:
      combine([](std::int64_t x, std::int64_t y) { return std::max(x, y); });
      break;
    case Arithmetic::Kind::kMin:
      combine([](std::int64_t x, std::int64_t y) { return std::min(x, y); });
      break;
    case Arithmetic::Kind::kMultiply:
      row.store([=](int i) {
        return round_shift(std::int64_t{a[i]} * b[i] * factor.mantissa, factor.shift);
      });
      break;
    case Arithmetic::Kind::kDivide:
      row.store([=](int i) { return scale(quotient(a[i], b[i]), factor); });
      break;
  }
}

inline void compute(const Table& layer, const Row& row) {
  std::int32_t* values = row.scratch.first.data();
  row.load(0, values);
  const std::uint16_t* entries =
      &layer.entries[row.memory.tensors[row.inputs[0].tensor].zero_point];
  const int zero_point = row.memory.tensors[row.output].zero_point;
  row.store([=](int i) { return entries[values[i]] - zero_point; });
}

/// A negative index counts from the end. The host has refused any that is out of range.
inline void compute(const Gather& /*layer*/, const Row& row) {
  const View& indices = row.inputs[0];
  const View& table = row.inputs[1];
  const int count = table.axes[0].size;
  const int index =
      row.memory.element(indices.tensor, indices.offset + indices.axes[0].at(row.index)) -
      row.memory.tensors[indices.tensor].zero_point;
  std::int32_t* values = row.scratch.first.data();
  row.memory.load(
      table, table.row_offset(std::clamp(index < 0 ? index + count : index, 0, count - 1)), values);
  row.store([=](int i) { return values[i]; });
}

inline void compute(const Rearrange& layer, const Row& row) {
  const Tensor& output = row.memory.tensors[row.output];
  std::int32_t* values = row.scratch.first.data();
  for (std::size_t piece = 0; piece < row.inputs.size(); ++piece) {
    const View& view = row.inputs[piece];
    const std::int64_t piece_row = row_in_piece(row.shape, row.index, layer.starts[piece], view);
    if (piece_row < 0) continue;
    const std::int64_t source = view.row_offset(piece_row);
    const std::int64_t target = row.index * row.length() + layer.starts[piece].back();
    const Tensor& input = row.memory.tensors[view.tensor];
    const Factor factor = layer.factors[piece];
    if (factor == Factor{} && input.bits == output.bits && input.zero_point == output.zero_point &&
        view.axes.back().is_contiguous()) {
      const std::int64_t size = output.bits / 8;
      std::memcpy(row.memory.addresses[row.output] + target * size,
                  row.memory.addresses[view.tensor] + source * size, view.channels() * size);
      continue;
    }
    row.memory.load(view, source, values);
    row.memory.store(row.output, target, view.channels(), [=](int i) {
      return round_shift(std::int64_t{values[i]} * factor.mantissa, factor.shift);
    });
  }
}

}  // namespace npu
