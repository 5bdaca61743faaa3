// How kernels reach tensors, whatever their bits and views.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/format/model.h"

namespace npu {

/// Where each tensor of a model lies. It owns nothing.
struct Memory {
  std::span<const Tensor> tensors;
  std::span<std::uint8_t* const> addresses;

  /// Calls `function` with a pointer to the tensor's elements.
  template <typename Function>
  void with_elements(int tensor, const Function& function) const {
    std::uint8_t* bytes = addresses[tensor];
    if (tensors[tensor].bits == 8) {
      function(bytes);
    } else if (tensors[tensor].bits == 16) {
      function(reinterpret_cast<std::uint16_t*>(bytes));
    } else {
      function(reinterpret_cast<std::int32_t*>(bytes));
    }
  }

  [[nodiscard]] int element(int tensor, std::int64_t position) const {
    int value = 0;
    with_elements(tensor, [&](const auto* elements) { value = elements[position]; });
    return value;
  }

  /// Reads the row of a view that starts at `position`, less the zero point.
  template <typename T>
  void load(const View& view, std::int64_t position, T* __restrict values) const {
    const Axis& axis = view.axes.back();
    const int count = axis.size;
    const int zero_point = tensors[view.tensor].zero_point;
    with_elements(view.tensor, [&](const auto* elements) {
      if (axis.is_contiguous()) {
        const auto* row = elements + position;
        for (int i = 0; i < count; ++i) values[i] = static_cast<T>(row[i] - zero_point);
      } else if (axis.table.empty() && axis.stride == 0) {
        std::fill_n(values, count, static_cast<T>(elements[position] - zero_point));
      } else {
        for (int i = 0; i < count; ++i) {
          values[i] = static_cast<T>(elements[position + axis.at(i)] - zero_point);
        }
      }
    });
  }

  /// Writes `value(i)` plus the zero point, saturated, to `count` elements from `position`.
  template <typename Value>
  void store(int tensor, std::int64_t position, int count, Value value) const {
    using Wide = decltype(value(0));
    const Wide zero_point = tensors[tensor].zero_point;
    const Wide largest = tensors[tensor].largest();
    const auto write = [=]<typename T>(T* __restrict row) {
      for (int i = 0; i < count; ++i) {
        row[i] = static_cast<T>(std::min(std::max(value(i) + zero_point, Wide{0}), largest));
      }
    };
    if (tensors[tensor].bits == 8) {
      write(addresses[tensor] + position);
    } else {
      write(reinterpret_cast<std::uint16_t*>(addresses[tensor]) + position);
    }
  }
};

/// One thread's scratch buffers for the row that it is computing.
struct Scratch {
  std::vector<std::int32_t> first;
  std::vector<std::int32_t> second;
  std::vector<std::int16_t> shorts;
  std::vector<std::int64_t> sums;
  std::vector<std::uint8_t> patches;
  std::vector<std::uint8_t> rows;
  std::vector<std::uint8_t*> addresses;

  /// Grows the buffers to what the layer needs.
  void reserve(const Layer& layer, const Shape& output_shape) {
    std::size_t longest =
        std::holds_alternative<Rearrange>(layer.operation) ? 0 : output_shape.back();
    for (const View& input : layer.inputs)
      longest = std::max<std::size_t>(longest, input.channels());
    if (const auto* convolution = std::get_if<Convolution>(&layer.operation)) {
      longest = std::max(longest, static_cast<std::size_t>(count_channels(layer.inputs)) *
                                      convolution->rows.size * convolution->columns.size);
    }
    reserve(longest);
  }

  void reserve(std::size_t length) {
    if (length <= first.size()) return;
    first.resize(length);
    second.resize(length);
    shorts.resize(length);
    sums.resize(length);
  }
};

}  // namespace npu
