// The reference kernels of layers that slide over a picture.
#pragma once

#include <algorithm>
#include <array>

#include "runtime/arithmetic/fixed_point.h"
#include "runtime/arithmetic/row.h"

namespace npu {

template <typename Sum, typename Left, typename Right>
Sum dot(const Left* left, const Right* right, int count) {
  Sum sum = 0;
  for (int i = 0; i < count; ++i) sum += Sum{left[i]} * right[i];
  return sum;
}

/// Reads one pixel of an input as a narrow or medium kernel takes it.
inline void load_tap(const Memory& memory, const View& input, std::int64_t position,
                     std::int16_t* values) {
  const Tensor& tensor = memory.tensors[input.tensor];
  if (tensor.bits == 8) {
    memory.load(input, position, values);
    return;
  }
  for (int i = 0; i < input.channels(); ++i) {
    const int value = memory.element(input.tensor, position + input.axes.back().at(i));
    values[i] =
        static_cast<std::int16_t>((value >> kDroppedBits) - (tensor.zero_point >> kDroppedBits));
  }
}

/// Reads one pixel of an input as a wide kernel takes it.
inline void load_tap(const Memory& memory, const View& input, std::int64_t position,
                     std::int32_t* values) {
  memory.load(input, position, values);
  const int factor = widening(memory.tensors[input.tensor].bits);
  for (int i = 0, count = input.channels(); i < count; ++i) values[i] *= factor;
}

/// Reads the window by row, column and channel. Padding stands for zero.
template <typename T>
void load_window(const Convolution& layer, const Row& row, T* values) {
  const Pixel pixel(row);
  for (int tap_y = 0; tap_y < layer.rows.size; ++tap_y) {
    for (int tap_x = 0; tap_x < layer.columns.size; ++tap_x) {
      const int y = layer.rows.source(pixel.y, tap_y);
      const int x = layer.columns.source(pixel.x, tap_x);
      for (const View& input : row.inputs) {
        if (has_pixel(input, y, x)) {
          load_tap(row.memory, input, pixel_offset(input, pixel.image, y, x), values);
        } else {
          std::fill_n(values, input.channels(), 0);
        }
        values += input.channels();
      }
    }
  }
}

/// Loads the row of the residual, or zeros for a layer without one.
inline const std::int32_t* load_residual(const Convolution& layer, const Row& row) {
  std::int32_t* residual = row.scratch.second.data();
  if (layer.residual) {
    row.memory.load(*layer.residual, layer.residual->row_offset(row.index), residual);
  } else {
    std::fill_n(residual, row.length(), 0);
  }
  return residual;
}

/// `epilogue` takes a channel's sum, the channel and its residual, and returns the output.
template <typename Kernel, typename Value, typename Epilogue>
void convolve(const Convolution& layer, const Kernel& kernel, const Row& row, Value* window,
              const Epilogue& epilogue) {
  using Sum = typename decltype(kernel.bias)::value_type;
  load_window(layer, row, window);
  const std::int32_t* residual = load_residual(layer, row);
  const std::int64_t channels = count_channels(row.inputs);
  const int taps = layer.rows.size * layer.columns.size;
  const int group_inputs = static_cast<int>(channels / layer.groups);
  const int group_outputs = row.length() / layer.groups;
  // Without groups, the whole window is one run.
  const int runs = layer.groups == 1 ? 1 : taps;
  const int run = layer.groups == 1 ? taps * group_inputs : group_inputs;
  row.store([&](int channel) {
    const auto* weights = &kernel.weights[std::int64_t{channel} * taps * group_inputs];
    const Value* values = window + channel / group_outputs * group_inputs;
    Sum sum = 0;
    for (std::int64_t i = 0; i < runs; ++i) {
      sum += dot<Sum>(weights + i * run, values + i * channels, run);
    }
    return epilogue(sum, channel, residual[channel]);
  });
}

template <typename Weight>
void convolve(const Convolution& layer, const CurveKernel<Weight>& kernel, const Row& row) {
  const Tensor& output = row.memory.tensors[row.output];
  const Tensor& added = layer.residual ? row.memory.tensors[layer.residual->tensor] : output;
  convolve(layer, kernel, row, row.scratch.shorts.data(), [&](int sum, int channel, int residual) {
    return finish(kernel, sum, channel, align_residual(residual + added.zero_point, added),
                  output.bits);
  });
}

inline void compute(const Convolution& layer, const Row& row) {
  if (const auto* narrow = std::get_if<NarrowKernel>(&layer.kernel)) {
    convolve(layer, *narrow, row);
  } else if (const auto* medium = std::get_if<MediumKernel>(&layer.kernel)) {
    convolve(layer, *medium, row);
  } else if (const auto* wide = std::get_if<WideKernel>(&layer.kernel)) {
    convolve(layer, *wide, row, row.scratch.first.data(),
             [&](std::int64_t sum, int channel, int residual) {
               return finish(*wide, sum, channel, residual);
             });
  }
}

/// Padding is left out of the maximum.
inline void compute(const MaxPool& layer, const Row& row) {
  const Pixel pixel(row);
  const View& input = row.inputs[0];
  const int channels = row.length();
  row.memory.with_elements(row.output, [&]<typename T>(T* output) {
    T* __restrict largest = output + row.index * channels;
    std::fill_n(largest, channels, 0);
    for (int tap_y = 0; tap_y < layer.rows.size; ++tap_y) {
      for (int tap_x = 0; tap_x < layer.columns.size; ++tap_x) {
        const int y = layer.rows.source(pixel.y, tap_y);
        const int x = layer.columns.source(pixel.x, tap_x);
        if (!has_pixel(input, y, x)) continue;
        const T* values = reinterpret_cast<const T*>(row.memory.addresses[input.tensor]) +
                          pixel_offset(input, pixel.image, y, x);
        for (int i = 0, count = channels; i < count; ++i) {
          largest[i] = std::max(largest[i], values[i]);
        }
      }
    }
  });
}

inline void compute(const Resample& layer, const Row& row) {
  const Pixel pixel(row);
  const View& input = row.inputs[0];
  const int channels = row.length();
  std::int32_t* values = row.scratch.first.data();
  std::int64_t* sums = row.scratch.sums.data();
  std::fill_n(sums, channels, 0);
  for (int tap_y = 0; tap_y < layer.rows.count; ++tap_y) {
    for (int tap_x = 0; tap_x < layer.columns.count; ++tap_x) {
      const std::int64_t y = std::int64_t{pixel.y} * layer.rows.count + tap_y;
      const std::int64_t x = std::int64_t{pixel.x} * layer.columns.count + tap_x;
      const std::int32_t weight = tap_weight(layer.rows.weights[y], layer.columns.weights[x]);
      if (weight == 0) continue;
      row.memory.load(
          input, pixel_offset(input, pixel.image, layer.rows.indices[y], layer.columns.indices[x]),
          values);
      for (int i = 0; i < channels; ++i) sums[i] += std::int64_t{values[i]} * weight;
    }
  }
  row.store([sums, factor = layer.factor](int i) { return scale(sums[i], factor); });
}

/// The corners of the cell around a point of a grid, with two or three axes.
template <unsigned kAxes>
struct Corners {
  std::array<std::int64_t, 1U << kAxes> starts{};
  std::array<std::int64_t, 1U << kAxes> weights{};  ///< 0 for one outside the input.

  Corners(const GridSample& layer, const Row& row) {
    const View& input = row.inputs[0];
    std::int32_t* point = row.scratch.first.data();
    row.load(1, point);
    starts[0] = input.offset + input.axes[0].at(row.index / row.shape[1]);
    weights[0] = 1;
    for (unsigned i = 0; i < kAxes; ++i) {
      const Axis& axis = input.axes[kAxes - i];
      const std::int64_t last = std::int64_t{axis.size - 1} << kPositionBits;
      std::int64_t position = scale(point[i], layer.steps[i]) + last / 2;
      if (layer.repeats_border) position = bounded(position, 0, last);
      for (const unsigned side : {1, 0}) {
        const std::int64_t index = (position >> kPositionBits) + side;
        const std::int64_t inside = bounded(index, 0, axis.size - 1);
        const std::int64_t weight =
            static_cast<std::int64_t>(index == inside) *
            ((1 << kPositionBits) - std::abs(position - (index << kPositionBits)));
        for (unsigned corner = 0; corner < 1U << i; ++corner) {
          starts[corner + (side << i)] = starts[corner] + axis.at(inside);
          weights[corner + (side << i)] = weights[corner] * weight;
        }
      }
    }
    for (std::int64_t& weight : weights)
      weight = round_shift(weight, kAxes * kPositionBits - kResampleBits);
  }
};

template <unsigned kAxes>
void sample_grid(const GridSample& layer, const Row& row) {
  const Corners<kAxes> corners(layer, row);
  const View& input = row.inputs[0];
  const int zero_point = row.memory.tensors[input.tensor].zero_point;
  row.memory.with_elements(input.tensor, [&](const auto* elements) {
    row.store([&, factor = layer.factor](int channel) {
      const auto* values = elements + input.axes.back().at(channel);
      std::int64_t sum = 0;
      for (unsigned i = 0; i < 1U << kAxes; ++i)
        sum += (values[corners.starts[i]] - zero_point) * corners.weights[i];
      return scale(sum, factor);
    });
  });
}

inline void compute(const GridSample& layer, const Row& row) {
  layer.steps.size() == 2 ? sample_grid<2>(layer, row) : sample_grid<3>(layer, row);
}

}  // namespace npu
