#include "runtime/devices/cpu/winograd.h"

#include <algorithm>

#include "runtime/devices/cpu/arena.h"

namespace npu::cpu {
namespace {

/// With fewer channels, the transforms cost what the products save.
constexpr int kFewestInputs = 16;
/// With fewer blocks, reading the larger weights does.
constexpr std::int64_t kFewestBlocks = 16;
constexpr int kTaps = 9;

bool suits(const Layer& layer, const Shape& output) {
  const auto& convolution = std::get<Convolution>(layer.operation);
  const auto is_plain = [](const Window& window) {
    return window.size == 3 && window.stride == 1 && window.dilation == 1;
  };
  const std::int64_t blocks = output[0] * divide_up<std::int64_t>(output[1], kBlockSide) *
                              divide_up<std::int64_t>(output[2], kBlockSide);
  const bool fills_blocks = 2 * output[0] * output[1] * output[2] > blocks * kBlockPixels;
  return std::holds_alternative<NarrowKernel>(convolution.kernel) && convolution.groups == 1 &&
         is_plain(convolution.rows) && is_plain(convolution.columns) &&
         count_channels(layer.inputs) >= kFewestInputs * std::ssize(layer.inputs) &&
         blocks >= kFewestBlocks && fills_blocks;
}

bool has_exact_sums(const NarrowKernel& kernel) {
  constexpr std::int64_t kLimit = ((1 << (kExactSumBits - 1)) - 1) / 255;
  const std::size_t depth = kernel.weights.size() / kernel.bias.size();
  for (std::size_t first = 0; first < kernel.weights.size(); first += depth) {
    std::int32_t sum = 0;
    std::int32_t magnitude = 0;
    for (const std::int8_t weight : std::span(kernel.weights).subspan(first, depth)) {
      sum += weight;
      magnitude += std::abs(weight);
    }
    // This is the larger of the positive and of the negative weights' sums.
    if ((magnitude + std::abs(sum)) / 2 > kLimit) return false;
  }
  return true;
}

/// A quarter of a step's weights.
using Words [[gnu::vector_size(16)]] = std::int16_t;

/// 24 times the usual transform. The last point has only 6, and the kernel makes up for that.
std::array<Words, kPointsSide> transform(Words a, Words b, Words c) {
  return {6 * a, -4 * (a + c + b), -4 * (a + c - b), a + 4 * c + 2 * b, a + 4 * c - 2 * b, 6 * c};
}

/// `taps` is one panel's weights by tap and step, and `points` gets them by point and step.
void transform_panel(const Words* taps, std::ptrdiff_t length, Words* points) {
  for (std::ptrdiff_t i = 0; i < length; ++i) {
    const auto column = [&](int x) {
      return transform(taps[x * length + i], taps[(3 + x) * length + i],
                       taps[(6 + x) * length + i]);
    };
    const std::array columns = {column(0), column(1), column(2)};
    Words* point = points + i;
    for (int y = 0; y < kPointsSide; ++y) {
      for (const Words& words : transform(columns[0][y], columns[1][y], columns[2][y])) {
        *point = words;
        point += length;
      }
    }
  }
}

}  // namespace

std::unique_ptr<const WinogradWeights> WinogradWeights::pack(const Layer& layer,
                                                             std::span<const Tensor> tensors) {
  if (!suits(layer, tensors[layer.output].shape)) return nullptr;
  const auto& kernel = std::get<NarrowKernel>(std::get<Convolution>(layer.operation).kernel);
  if (!has_exact_sums(kernel)) return nullptr;
  auto packed = std::make_unique<WinogradWeights>();
  std::vector<std::ptrdiff_t> places;  // Each channel's word in a row.
  int first = 0;
  for (const View& input : layer.inputs) {
    for (int i = 0; i < input.channels(); ++i) places.push_back(first + i);
    first += round_up(input.channels(), kBlockChannels);
    packed->input_vectors.push_back(divide_up(input.channels(), kBlockChannels));
    std::fill_n(packed->padding.emplace_back(input.channels() + kReadSlack).data(),
                input.channels(), tensors[input.tensor].zero_point);
  }
  packed->steps = static_cast<int>(places.back() / 2 + 1);
  const std::ptrdiff_t outputs = std::ssize(kernel.bias);
  const std::ptrdiff_t size = packed->point_size();
  packed->weights =
      AlignedBytes(divide_up<std::ptrdiff_t>(outputs, kBlockChannels) * kPoints * size);
  const std::int8_t* weight = kernel.weights.data();
  for (std::ptrdiff_t panel = 0; panel * kBlockChannels < outputs; ++panel) {
    const AlignedBytes taps(kTaps * size);
    for (std::ptrdiff_t i = 0; i < kBlockChannels && panel * kBlockChannels + i < outputs; ++i) {
      for (int tap = 0; tap < kTaps; ++tap) {
        auto* lane = reinterpret_cast<std::int16_t*>(taps.data() + tap * size) + 2 * swap_quads(i);
        for (const std::ptrdiff_t place : places)
          lane[(place - place % 2) * kBlockChannels + place % 2] = *weight++;
      }
    }
    transform_panel(reinterpret_cast<const Words*>(taps.data()),
                    size / std::ptrdiff_t{sizeof(Words)},
                    reinterpret_cast<Words*>(packed->weights.data() + panel * kPoints * size));
  }
  return packed;
}

}  // namespace npu::cpu
