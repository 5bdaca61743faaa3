#include "runtime/devices/cpu/packed_weights.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace npu::cpu {
namespace {

using Step = PackedWeights::Step;
using Quad = std::array<std::int8_t, kStepChannels>;

/// 255 × (a + b) must fit 16 bits. With unlike signs it always does.
bool is_safe_pair(int a, int b) {
  return std::abs(a + b) <= 128;
}

class Packer {
 public:
  Packer(const Layer& layer, std::span<const Tensor> tensors)
      : convolution_(std::get<Convolution>(layer.operation)),
        kernel_(std::get<NarrowKernel>(convolution_.kernel)),
        taps_(convolution_.rows.size * convolution_.columns.size),
        outputs_(static_cast<int>(kernel_.bias.size())),
        group_inputs_(count_channels(layer.inputs) / convolution_.groups),
        depthwise_(convolution_.groups > 1 && group_inputs_ == 1 &&
                   outputs_ == convolution_.groups) {
    int first = 0;
    for (const View& view : layer.inputs) {
      inputs_.push_back(
          {first, view.channels() / convolution_.groups, tensors[view.tensor].zero_point});
      first += view.channels();
    }
  }

  [[nodiscard]] std::vector<Step> list_steps(bool needs_safe_pairs) const {
    std::vector<Step> steps;
    for (int input = 0; input < std::ssize(inputs_); ++input) {
      for (int tap = 0; tap < taps_; ++tap) {
        for (int channel = 0; channel < inputs_[input].channels; channel += kStepChannels) {
          if (!needs_safe_pairs || is_safe({input, tap, channel})) {
            steps.push_back({input, tap, channel});
          } else {
            steps.push_back({input, tap, channel, 0b0101});
            steps.push_back({input, tap, channel, 0b1010});
          }
        }
      }
    }
    return steps;
  }

  /// Shares each group's blocks out evenly, since a narrow panel is a slow one.
  [[nodiscard]] std::vector<Panel> list_panels(int most_blocks) const {
    const int groups = depthwise_ ? 1 : convolution_.groups;
    const int group_outputs = outputs_ / groups;
    const int blocks = divide_up(group_outputs, kBlockChannels);
    const int count = divide_up(blocks, most_blocks);
    std::vector<Panel> panels;
    for (int group = 0; group < groups; ++group) {
      for (int i = 0; i < count; ++i) {
        const int first = blocks * i / count * kBlockChannels;
        const int end = std::min(blocks * (i + 1) / count * kBlockChannels, group_outputs);
        Panel& panel = panels.emplace_back();
        panel.depthwise = depthwise_;
        panel.first_channel = group * group_outputs + first;
        panel.channels = end - first;
        panel.first_input_channel = depthwise_ ? first : group * group_inputs_;
      }
    }
    return panels;
  }

  void fill(Panel& panel, const std::vector<Step>& steps, std::uint8_t* bytes) const {
    panel.weights = reinterpret_cast<const std::int8_t*>(bytes);
    const std::size_t width = round_up(panel.channels, kBlockChannels);
    for (int i = 0; i < panel.channels; ++i) {
      const int output = panel.first_channel + i;
      std::int64_t bias = kernel_.bias[output];
      for (std::size_t step = 0; step < steps.size(); ++step) {
        Quad quad = weights(output, steps[step]);
        bias -= std::int64_t{inputs_[steps[step].input].zero_point} *
                (quad[0] + quad[1] + quad[2] + quad[3]);
        if (depthwise_) quad[1] = static_cast<std::int8_t>(quad[0] >> 7);
        std::memcpy(bytes + (step * width + i) * sizeof quad, quad.data(), sizeof quad);
      }
      panel.bias[i] = static_cast<std::int32_t>(bias);
      panel.left_shift[i] = std::max(0, -kernel_.shift[output]);
      panel.right_shift[i] = std::max<int>(0, kernel_.shift[output]);
      for (const int place : {2 * i - i % 4, 2 * i - i % 4 + 4}) {
        panel.multiplier[place] = kernel_.multiplier[output];
        panel.gain[place] = static_cast<std::int16_t>(gain_of(kernel_, output));
      }
    }
  }

 private:
  struct Input {
    int first_channel;
    int channels;
    int zero_point;
  };

  [[nodiscard]] Quad weights(int output, const Step& step) const {
    const Input& input = inputs_[step.input];
    const std::int8_t* source =
        &kernel_.weights[(std::size_t{1} * output * taps_ + step.tap) * group_inputs_ +
                         input.first_channel + step.channel];
    Quad quad{};
    for (int i = 0; i < std::min(kStepChannels, input.channels - step.channel); ++i) {
      if (((step.lanes >> i) & 1U) != 0) quad[i] = source[i];
    }
    return quad;
  }

  [[nodiscard]] bool is_safe(const Step& step) const {
    for (int output = 0; output < outputs_; ++output) {
      const Quad quad = weights(output, step);
      if (!is_safe_pair(quad[0], quad[1]) || !is_safe_pair(quad[2], quad[3])) return false;
    }
    return true;
  }

  const Convolution& convolution_;
  const NarrowKernel& kernel_;
  int taps_;
  int outputs_;
  int group_inputs_;
  bool depthwise_;
  std::vector<Input> inputs_;
};

Ending describe_ending(const Layer& layer, std::span<const Tensor> tensors) {
  const auto& convolution = std::get<Convolution>(layer.operation);
  const auto& kernel = std::get<NarrowKernel>(convolution.kernel);
  return {kernel.curve,
          tensors[layer.output].zero_point,
          std::ranges::min(kernel.shift) < 0,
          convolution.residual.has_value(),
          convolution.residual ? tensors[convolution.residual->tensor].zero_point : 0,
          kernel.residual_multiplier};
}

}  // namespace

PackedWeights::PackedWeights(const Layer& layer, std::span<const Tensor> tensors,
                             const InstructionSet& instructions)
    : ending(describe_ending(layer, tensors)) {
  const Packer packer(layer, tensors);
  steps = packer.list_steps(instructions.needs_safe_pairs);
  panels = packer.list_panels(instructions.panel_blocks);
  const auto size = [&](const Panel& panel) {
    return steps.size() * sizeof(Quad) * round_up(panel.channels, kBlockChannels);
  };
  std::size_t total = 0;
  for (const Panel& panel : panels) total += size(panel);
  bytes = AlignedBytes(total);
  std::uint8_t* next = bytes.data();
  for (Panel& panel : panels) {
    packer.fill(panel, steps, next);
    next += size(panel);
  }
}

}  // namespace npu::cpu
