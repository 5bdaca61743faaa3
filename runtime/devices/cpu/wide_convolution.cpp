#include "runtime/devices/cpu/wide_convolution.h"

#include <algorithm>
#include <utility>

namespace npu::cpu {
namespace {

constexpr std::int64_t kWideTasksPerThread = 32;

std::ptrdiff_t window_size(const Layer& layer) {
  const auto& convolution = std::get<Convolution>(layer.operation);
  return std::ptrdiff_t{count_channels(layer.inputs)} * convolution.rows.size *
         convolution.columns.size;
}

/// Several views of one tensor, as space-to-depth makes them, are taken in the order of memory.
std::vector<WidePiece> list_pieces(const Layer& layer) {
  const auto& convolution = std::get<Convolution>(layer.operation);
  std::vector<WidePiece> pieces;
  int first_channel = 0;
  for (const View& input : layer.inputs) {
    for (int y = 0; y < convolution.rows.size; ++y) {
      for (int x = 0; x < convolution.columns.size; ++x) {
        pieces.push_back({&input, y, x, first_channel,
                          input.offset +
                              std::int64_t{y} * convolution.rows.dilation * input.axes[1].stride +
                              std::int64_t{x} * convolution.columns.dilation * input.axes[2].stride,
                          input.channels()});
      }
    }
    first_channel += input.channels();
  }
  if (layer.inputs.size() > 1) {
    std::ranges::stable_sort(pieces, {}, [](const WidePiece& piece) {
      return std::pair(piece.input->tensor, piece.offset);
    });
  }
  return pieces;
}

std::vector<WidePiece> join_pieces(const std::vector<WidePiece>& pieces) {
  std::vector<WidePiece> runs;
  for (const WidePiece& piece : pieces) {
    const View& first = *pieces[0].input;
    const std::vector<Axis>& axes = piece.input->axes;
    if (piece.input->tensor != first.tensor ||
        !std::equal(axes.begin(), axes.end() - 1, first.axes.begin()) ||
        !std::ranges::all_of(axes, [](const Axis& axis) { return axis.table.empty(); }))
      return {};
    if (!runs.empty() && runs.back().offset + runs.back().count == piece.offset) {
      runs.back().count += piece.count;
    } else {
      runs.push_back(piece);
    }
  }
  return runs;
}

}  // namespace

bool WideConvolution::takes(const Layer& layer) {
  const auto* convolution = std::get_if<Convolution>(&layer.operation);
  const auto* kernel =
      convolution == nullptr ? nullptr : std::get_if<WideKernel>(&convolution->kernel);
  if (kernel == nullptr) return false;
  // So many products can be summed by add_depthwise(), and any sum of them suits to_double().
  const std::size_t deepest = convolution->groups > 1 ? 1U << 16U : 1U << 19U;
  if (kernel->weights.size() / kernel->bias.size() > deepest) return false;
  const int groups = convolution->groups;
  return (groups == 1 ||
          (groups == count_channels(layer.inputs) && groups == std::ssize(kernel->bias))) &&
         std::ranges::all_of(layer.inputs,
                             [](const View& view) { return view.axes.back().is_contiguous(); });
}

WideConvolution::WideConvolution(const WideWeights& weights, const Memory& memory,
                                 const InstructionSet& instructions, int threads)
    : instructions_(&instructions),
      wide_(weights.arguments()),
      rows_(memory.tensors[wide_.layer->output].rows()),
      rows_per_task_(
          round_up<std::int64_t>(divide_up(rows_, kWideTasksPerThread * threads), kWidePixels)) {
  wide_.memory = memory;
}

WideWeights::WideWeights(const Layer& layer, std::span<const Tensor> tensors)
    : wide_{{round_up<std::ptrdiff_t>(window_size(layer), 2),
             round_up<std::ptrdiff_t>(tensors[layer.output].shape[3], kBlockChannels)},
            &layer,
            {tensors, {}},
            std::get<Convolution>(layer.operation).groups > 1},
      bias_(wide_.channels * kWidePixels),
      pieces_(list_pieces(layer)),
      runs_(join_pieces(pieces_)) {
  wide_.pieces = pieces_;
  wide_.runs = runs_;
  const auto& kernel = std::get<WideKernel>(std::get<Convolution>(layer.operation).kernel);
  pack(kernel);
  pack_epilogue(kernel);
}

void WideWeights::pack(const WideKernel& kernel) {
  // For each value of the copied window: its weight's place in the kernel, and its zero point.
  std::vector<std::pair<std::ptrdiff_t, int>> sources;
  const std::ptrdiff_t inputs = wide_.depthwise ? 1 : count_channels(wide_.layer->inputs);
  const std::ptrdiff_t outputs = std::ssize(kernel.bias);
  const std::ptrdiff_t depth = std::ssize(kernel.weights) / outputs;
  const std::ptrdiff_t columns = std::get<Convolution>(wide_.layer->operation).columns.size;
  for (const WidePiece& piece : pieces_) {
    const Tensor& tensor = wide_.memory.tensors[piece.input->tensor];
    for (int k = 0; k < (wide_.depthwise ? 1 : piece.count); ++k) {
      sources.emplace_back((piece.tap_y * columns + piece.tap_x) * inputs + piece.first_channel + k,
                           tensor.zero_point * widening(tensor.bits) - kWideCentre);
    }
  }
  weights_ = AlignedBytes(2 * sizeof(std::int16_t) * (wide_.depthwise ? depth : wide_.window) *
                          wide_.channels);
  auto* packed = reinterpret_cast<std::int16_t*>(weights_.data());
  for (std::ptrdiff_t output = 0; output < outputs; ++output) {
    const std::ptrdiff_t lane = output % kBlockChannels;
    std::int64_t bias = kernel.bias[output];
    for (std::ptrdiff_t k = 0; k < depth; ++k) {
      const std::int16_t weight = kernel.weights[output * depth + sources[k].first];
      bias -= std::int64_t{weight} * sources[k].second;
      if (wide_.depthwise) {
        reinterpret_cast<std::int32_t*>(packed)[k * wide_.channels + output] = weight;
      } else {
        pack_wide_weight(weight, k, lane, packed + 2 * (output - lane) * wide_.window);
      }
    }
    for (std::ptrdiff_t i = output; i < std::ssize(bias_); i += wide_.channels) bias_[i] = bias;
  }
  wide_.weights = packed;
  wide_.bias = bias_.data();
}

void WideWeights::pack_epilogue(const WideKernel& kernel) {
  for (int pixel = 0; pixel < kWidePixels; ++pixel) {
    for (const Factor& factor : kernel.factors) {
      const auto [high, low, unit, limit] = DoubleFactor::from(factor);
      for (std::size_t i = 0; const double number : {high, low, unit, limit})
        factors_[i++].push_back(number);
    }
    gains_.insert(gains_.end(), kernel.gains.begin(), kernel.gains.end());
  }
  for (std::size_t i = 0; i < factors_.size(); ++i) wide_.factors[i] = factors_[i].data();
  wide_.gains = gains_.empty() ? nullptr : gains_.data();
}

void WideConvolution::reserve(Scratch& scratch) const {
  scratch.reserve(kWidePixels * std::max(wide_.window, wide_.channels) + kBlockChannels);
}

void WideConvolution::run(int task, Scratch& scratch) const {
  const std::int64_t end = std::min((task + 1) * rows_per_task_, rows_);
  for (std::int64_t first = task * rows_per_task_; first < end; first += kWidePixels) {
    instructions_->plain.convolve_wide(
        wide_, scratch, first, static_cast<int>(std::min<std::int64_t>(end - first, kWidePixels)));
  }
}

}  // namespace npu::cpu
