// Layers that slide over a picture, without the tensor cores. A thread computes a quad.
#pragma once

#include "runtime/devices/cuda/kernels/epilogues.cuh"

namespace npu::cuda {

/// Calls `visit(tap, y, x)` for those places of the window that are not padding.
template <typename Visit>
NPU_DEVICE void for_each_tap(const WindowArguments& window, const Elements<>& input,
                             const PixelPlace& place, const Visit& visit) {
#pragma unroll 1
  for (int down = 0; down < window.down.size; ++down) {
#pragma unroll 1
    for (int right = 0; right < window.right.size; ++right) {
      const int y = window.down.source(place.y, down);
      const int x = window.right.source(place.x, right);
      if (input.has_pixel(y, x)) visit(down * window.right.size + right, y, x);
    }
  }
}

NPU_KERNEL max_pool(Bases bases, WindowArguments window) {
  const ThreadQuad own(window.quads);
  if (!own.exists) return;
  const PixelPlace place(window.pixels, own.row);
  const Elements input(bases, window.input);
  const Elements output(bases, window.output);
  Quad largest = make_quad([&](int /*i*/) { return -input.zero_point(); });
  for_each_tap(window, input, place, [&](int /*tap*/, int y, int x) {
    const Quad values = input.quad(input.pixel(place.image, y, x), own.channel);
    largest = make_quad([&](int i) { return std::max(largest[i], values[i]); });
  });
  output.store(own.row * output.channels(), own.channel, largest);
}

/// Writes each window as one row, which the tensor cores can then read in chunks.
NPU_KERNEL unfold(Bases bases, WindowArguments window) {
  const ThreadQuad own(window.quads);
  if (!own.exists) return;
  const PixelPlace place(window.pixels, own.row);
  const Elements input(bases, window.input);
  const Elements output(bases, window.output);
  output.store(own.row * output.channels(), own.channel, make_quad([&](int i) {
                 Index down = own.channel + i;
                 const Index channel = window.input.axes[3].size.split(down);
                 const Index right = window.columns.split(down);
                 const int y = window.down.source(place.y, static_cast<int>(down));
                 const int x = window.right.source(place.x, static_cast<int>(right));
                 return static_cast<int>(down) < window.down.size && input.has_pixel(y, x)
                            ? input.at(input.pixel(place.image, y, x), channel)
                            : 0;
               }));
}

NPU_KERNEL resample(Bases bases, ResampleArguments arguments) {
  const ThreadQuad own(arguments.window.quads);
  if (!own.exists) return;
  const PixelPlace place(arguments.window.pixels, own.row);
  const Elements input(bases, arguments.window.input);
  const Elements output(bases, arguments.window.output);
  const ResampleArguments::Filter& down = arguments.down;
  const ResampleArguments::Filter& right = arguments.right;
  std::array<std::int64_t, kQuad> sums{};
#pragma unroll 1
  for (int y = place.y * down.count; y < (place.y + 1) * down.count; ++y) {
#pragma unroll 1
    for (int x = place.x * right.count; x < (place.x + 1) * right.count; ++x) {
      const int weight = tap_weight(load(bases, down.weights, y), load(bases, right.weights, x));
      const Quad values = input.quad(
          input.pixel(place.image, load(bases, down.indices, y), load(bases, right.indices, x)),
          own.channel);
      sums = make_quad([&](int i) { return sums[i] + std::int64_t{values[i]} * weight; });
    }
  }
  output.store(own.row * output.channels(), own.channel,
               make_quad([&](int i) { return scale(sums[i], arguments.factor); }));
}

template <typename Steps, bool IsDepthwise>
NPU_DEVICE void convolve_directly(const Bases& bases, const DirectArguments& arguments) {
  const WindowArguments& window = arguments.window;
  const ThreadQuad own(window.quads);
  if (!own.exists) return;
  const PixelPlace place(window.pixels, own.row);
  const Elements first_input(bases, window.input);
  typename Epilogue<Steps>::Sums sums{};
  const auto add = [&](Index depth, const Elements<>& input, const Quad& values) {
    const auto weights = load<std::array<std::int16_t, kQuad>>(
        bases.constants + arguments.weights.offset,
        depth * window.quads.in_row.value + own.channel / kQuad);
    sums = make_quad([&](int i) {
      return sums[i] + static_cast<typename Steps::Sum>(Steps::tap(input, values[i])) * weights[i];
    });
  };
  if constexpr (IsDepthwise) {
    for_each_tap(window, first_input, place, [&](int tap, int y, int x) {
      add(tap, first_input, first_input.quad(first_input.pixel(place.image, y, x), own.channel));
    });
  } else {
    const auto groups = make_quad([&](int i) {
      Index group = own.channel + i;
      arguments.group_outputs.split(group);
      return std::min<Index>(group, arguments.groups - 1);
    });
    const Index taps = window.down.size * window.right.size;
    Index depth = 0;
    for (int k = 0; k < arguments.input_count; ++k) {
      const Elements input(bases, pointer<Operand>(bases.constants + arguments.inputs.offset)[k]);
      const Index count = input.channels() / arguments.groups;
      for_each_tap(window, first_input, place, [&](int tap, int y, int x) {
        const Index position = input.pixel(place.image, y, x);
#pragma unroll 1
        for (Index channel = 0; channel < count; ++channel) {
          add(depth + tap * count + channel, input,
              make_quad([&](int i) { return input.at(position, groups[i] * count + channel); }));
        }
      });
      depth += taps * count;
    }
  }
  Epilogue<Steps>(bases, arguments.epilogue, own.channel).finish(own.row, sums);
}

NPU_KERNEL curve_depthwise(Bases bases, DirectArguments arguments) {
  convolve_directly<CurveSteps<0>, true>(bases, arguments);
}

NPU_KERNEL wide_depthwise(Bases bases, DirectArguments arguments) {
  convolve_directly<WideSteps, true>(bases, arguments);
}

NPU_KERNEL curve_direct(Bases bases, DirectArguments arguments) {
  convolve_directly<CurveSteps<0>, false>(bases, arguments);
}

NPU_KERNEL wide_direct(Bases bases, DirectArguments arguments) {
  convolve_directly<WideSteps, false>(bases, arguments);
}

}  // namespace npu::cuda
