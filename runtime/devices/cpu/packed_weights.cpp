#include "runtime/devices/cpu/packed_weights.h"

#include <algorithm>
#include <cstring>

namespace npu::cpu {
namespace {

/// Of every four channels, puts the first halves of the steps before the second ones.
void copy_in_halves(const std::int8_t* source, std::size_t size, std::uint8_t* target) {
  for (std::size_t i = 0; i < size; i += 2)
    std::memcpy(target + (i - i % 16 + i % 4 * 4 + i % 16 / 4 * 2), source + i, 2);
}

std::vector<WindowPiece> join_steps(std::span<const InputSteps> inputs,
                                    std::span<const std::int32_t> offsets, int step_values) {
  std::vector<WindowPiece> pieces;
  for (int input = 0; input < std::ssize(inputs); ++input) {
    for (const std::int32_t offset : offsets.first(inputs[input].singles)) {
      if (pieces.empty() || pieces.back().input != input ||
          std::int64_t{pieces.back().offset} + pieces.back().size != offset)
        pieces.push_back({input, offset, 0});
      pieces.back().size += step_values * inputs[input].element_size;
    }
    offsets = offsets.subspan(inputs[input].singles);
  }
  return pieces;
}

template <typename Weight>
class Packer {
 public:
  static constexpr bool kIsMedium = sizeof(Weight) > 1;

  Packer(const Layer& layer, const CurveKernel<Weight>& kernel, std::span<const Tensor> tensors,
         const VectorKernels& kernels)
      : layer_(layer),
        convolution_(std::get<Convolution>(layer.operation)),
        kernel_(kernel),
        tensors_(tensors),
        kernels_(kernels),
        product_(kernels.product),
        outputs_(static_cast<int>(kernel.bias.size())),
        depth_(std::ssize(kernel.weights) / outputs_),
        group_inputs_(count_channels(layer.inputs) / convolution_.groups),
        depthwise_(group_inputs_ == 1 && outputs_ == convolution_.groups),
        in_digits_(
            kIsMedium && !depthwise_ && has_dots(product_) &&
            std::ranges::all_of(kernel.weights,
                                [](int weight) { return std::abs(weight) <= kMaxDigitWeight; })),
        is_copied_(copies_windows()) {}

  void pack(PackedWeights& packed) const {
    const bool is_matrix = is_copied_ && !kIsMedium;
    packed.epilogue = describe_epilogue();
    packed.panels = list_panels(is_matrix ? 2 : kernels_.panel_blocks);
    packed.storage.resize(packed.panels.size());
    for (std::size_t i = 0; i < packed.panels.size(); ++i)
      fill(packed.panels[i], packed.storage[i], is_matrix ? kMatrixDepth / kStepBytes : 1);
    if (!is_copied_) return;
    const PackedWeights::Storage& any = packed.storage[0];
    for (std::size_t i = 0; i < packed.pieces.size(); ++i)
      packed.pieces[i] = join_steps(any.input_steps, any.offsets[i], kStepBytes / sizeof(Weight));
    // Words are copied in whole blocks, which must not reach into the next window.
    const int slack = kIsMedium ? 2 * kBlockChannels : 0;
    packed.copied_size =
        round_up(kStepBytes * static_cast<int>(any.offsets[0].size()) + slack, kMatrixDepth);
  }

 private:
  [[nodiscard]] bool copies_windows() const {
    if (depthwise_ || convolution_.groups > 1) return false;
    if (kIsMedium) return kernels_.copied_layers == CopiedLayers::kMedium;
    // For shorter windows, copying them takes as long as the matrix unit saves.
    return kernels_.copied_layers == CopiedLayers::kDeepNarrow &&
           depth_ >= 3 * std::ptrdiff_t{kMatrixDepth};
  }

  [[nodiscard]] Epilogue describe_epilogue() const {
    const Curve& curve = kernel_.curve;
    const Curve::Coefficients zeros{};
    const Tensor& output = tensors_[layer_.output];
    Epilogue epilogue{curve,
                      kIsMedium,
                      depthwise_,
                      convolution_.rows.size == 3 && convolution_.columns.size == 3,
                      in_digits_,
                      curve.constant != zeros || curve.linear != zeros || curve.quadratic != zeros,
                      std::ranges::min(kernel_.shift) < 0,
                      output.bits,
                      output.zero_point};
    if (const std::optional<View>& residual = convolution_.residual) {
      const Tensor& added = tensors_[residual->tensor];
      epilogue.residual_bits = added.bits;
      epilogue.residual_zero_point = added.zero_point >> (added.bits == 8 ? 0 : 1);
      epilogue.residual_multiplier = kernel_.residual_multiplier;
    }
    return epilogue;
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
        Panel& panel = panels.emplace_back();
        panel.first_channel = group * group_outputs + first;
        panel.channels = std::min(blocks * (i + 1) / count * kBlockChannels, group_outputs) - first;
      }
    }
    return panels;
  }

  /// Whether steps may run on from one tap into the next, which spares a picture's three channels
  /// their padding. It would take safe pairs apart.
  [[nodiscard]] bool joins_columns() const {
    const View& input = layer_.inputs[0];
    return layer_.inputs.size() == 1 && convolution_.groups == 1 && !depthwise_ &&
           convolution_.columns.dilation == 1 && input.axes[2].table.empty() &&
           input.axes[2].stride == input.channels() && (kIsMedium || product_ != Product::kPairs);
  }

  /// The lane in which a panel's channel `i` is summed.
  [[nodiscard]] std::ptrdiff_t slot_of(std::ptrdiff_t i) const {
    if (!depthwise_) return kernels_.swaps_quads ? swap_quads(i) : i;
    if (!sorts_by_parity(product_)) return i;
    return i - i % kBlockChannels + i % 2 * (kBlockChannels / 2) + i % kBlockChannels / 2;
  }

  /// Fills a step's weights from each output's `first`, of which `count` are left in their run.
  void gather(const Panel& panel, std::ptrdiff_t first, int count, int spacing, Step& step) const {
    using Values = std::array<std::conditional_t<kIsMedium, std::int16_t, std::int8_t>,
                              kStepBytes / sizeof(Weight)>;
    const Weight* source = &kernel_.weights[panel.first_channel * depth_ + first];
    for (std::ptrdiff_t i = 0; i < panel.channels; ++i) {
      std::int8_t* target = &step.weights[kStepBytes * slot_of(i)];
      if (depthwise_) {
        const std::int16_t weight = source[i * depth_];
        std::memcpy(target + (sorts_by_parity(product_) ? i % 2 * 2 : 0), &weight, sizeof weight);
      } else if (in_digits_) {
        for (int k = 0; k < std::min(count, kStepBytes); ++k)
          split_digits(source[i * depth_ + k], kStepBytes * i + k, step);
      } else if (!kIsMedium && count >= kStepBytes) {
        std::memcpy(target, source + i * depth_, kStepBytes);
      } else {
        Values values{};
        for (int k = 0; k < std::ssize(values) && k * spacing < count; ++k)
          values[k] = source[i * depth_ + std::ptrdiff_t{k} * spacing];
        std::memcpy(target, values.data(), kStepBytes);
      }
    }
  }

  /// `first_input` is the input's first channel among all.
  [[nodiscard]] std::vector<Step> list_steps(const Panel& panel, const View& input,
                                             int first_input) const {
    const int columns = joins_columns() ? 1 : convolution_.columns.size;
    const int run = input.channels() / convolution_.groups * (convolution_.columns.size / columns);
    const bool takes_neighbours = kIsMedium && (is_copied_ || tensors_[input.tensor].bits > 8);
    // Two steps of a medium layer share every four bytes of an 8-bit input.
    const auto starts_step = [&](int channel) {
      if (in_digits_) return channel % kStepBytes == 0;
      return takes_neighbours ? channel % 2 == 0 : channel % kStepBytes < (kIsMedium ? 2 : 1);
    };
    const int group = panel.first_channel / (outputs_ / convolution_.groups);
    std::vector<Step> steps;
    steps.reserve(std::size_t{1} * convolution_.rows.size * columns *
                  (run / (kIsMedium ? 2 : 4) + 2));
    for (int row = 0; row < convolution_.rows.size; ++row) {
      for (int column = 0; column < columns; ++column) {
        const std::ptrdiff_t tap = std::ptrdiff_t{row} * convolution_.columns.size + column;
        for (int channel = 0; channel < run; ++channel) {
          if (!starts_step(channel)) continue;
          gather(panel, tap * group_inputs_ + first_input + channel, run - channel,
                 kIsMedium && !takes_neighbours ? 2 : 1,
                 steps.emplace_back(Step{row, column, group * group_inputs_ + channel}));
        }
      }
    }
    return steps;
  }

  void add_offsets(const View& input, const Step& step, PackedWeights::Storage& storage) const {
    const std::int64_t size = tensors_[input.tensor].bits / 8;
    // This wraps only where the window is larger than the input, and so no pixel is read in place.
    storage.offsets[0].push_back(static_cast<std::int32_t>(
        size * (std::int64_t{step.row} * convolution_.rows.dilation * input.axes[1].stride +
                std::int64_t{step.column} * convolution_.columns.dilation * input.axes[2].stride +
                step.channel)));
    storage.offsets[1].push_back(static_cast<std::int32_t>(
        size *
        ((step.row * convolution_.columns.size + step.column) * input.channels() + step.channel)));
  }

  /// Weights of 0 fill the steps up to a multiple of `unit`.
  void fill(Panel& panel, PackedWeights::Storage& storage, std::size_t unit) const {
    const bool is_dense_narrow = !kIsMedium && !depthwise_;
    const bool pairs_taps = !kIsMedium && depthwise_ && has_dots(product_);
    std::vector<std::vector<Step>> by_input;
    int first_input = 0;
    for (const View& input : layer_.inputs) {
      std::vector<Step>& steps = by_input.emplace_back(list_steps(panel, input, first_input));
      const int bundles = pairs_taps ? pair_taps(steps)
                          : is_dense_narrow || in_digits_
                              ? arrange_steps(in_digits_ ? Product::kDots : product_, steps)
                              : 0;
      storage.input_steps.push_back(
          {tensors_[input.tensor].bits / 8, bundles,
           static_cast<int>(steps.size()) - bundles * (pairs_taps ? 2 : bundle_size(product_))});
      for (const Step& step : steps) add_offsets(input, step, storage);
      first_input += input.channels();
    }
    const bool in_halves =
        product_ == Product::kHalves || (has_dots(product_) && kIsMedium && !in_digits_);
    const std::size_t size = std::size_t{kStepBytes} * round_up(panel.channels, kBlockChannels) *
                             (in_digits_ ? kDigitPlanes : 1);
    storage.weights = AlignedBytes(size * round_up(storage.offsets[0].size(), unit));
    std::uint8_t* next = storage.weights.data();
    for (const std::vector<Step>& steps : by_input) {
      for (const Step& step : steps) {
        if (in_halves) {
          copy_in_halves(step.weights.data(), size, next);
        } else {
          std::memcpy(next, step.weights.data(), size);
        }
        next += size;
      }
    }
    panel.weights = reinterpret_cast<const std::int8_t*>(storage.weights.data());
    panel.input_steps = storage.input_steps;
    panel.offsets = {storage.offsets[0].data(), storage.offsets[1].data()};
    const bool is_signed =
        pairs_taps ||
        (is_dense_narrow && (product_ == Product::kHalves || product_ == Product::kDots));
    for (int i = 0; i < panel.channels; ++i) fill_channel(panel, i, is_signed ? 128 : 0);
  }

  /// `centre` is what the kernel subtracts from each input.
  void fill_channel(Panel& panel, int i, int centre) const {
    const int output = panel.first_channel + i;
    std::int64_t bias = kernel_.bias[output];
    const Weight* weight = &kernel_.weights[output * depth_];
    for (const Weight* end = weight + depth_; weight != end;) {
      for (const View& input : layer_.inputs) {
        const Tensor& tensor = tensors_[input.tensor];
        const int count = depthwise_ ? 1 : input.channels() / convolution_.groups;
        int sum = 0;
        for (int k = 0; k < count; ++k) sum += weight[k];
        bias -= std::int64_t{sum} *
                ((tensor.zero_point >> (tensor.bits == 8 ? 0 : kDroppedBits)) - centre);
        weight += count;
      }
    }
    panel.bias[slot_of(i)] = static_cast<std::int32_t>(bias);
    panel.left_shift[i] = std::max(0, -kernel_.shift[output]);
    panel.right_shift[i] = std::max<int>(0, kernel_.shift[output]);
    for (const int place : {2 * i - i % 4, 2 * i - i % 4 + 4}) {
      panel.multiplier[place] = kernel_.multiplier[output];
      panel.gain[place] = static_cast<std::int16_t>(gain_of(kernel_, output));
    }
  }

  const Layer& layer_;
  const Convolution& convolution_;
  const CurveKernel<Weight>& kernel_;
  std::span<const Tensor> tensors_;
  const VectorKernels& kernels_;
  Product product_;
  int outputs_;
  std::ptrdiff_t depth_;
  int group_inputs_;
  bool depthwise_;
  bool in_digits_;
  bool is_copied_;
};

}  // namespace

PackedWeights::PackedWeights(const Layer& layer, std::span<const Tensor> tensors,
                             const VectorKernels& kernels, Usage usage) {
  const auto& kernel = std::get<Convolution>(layer.operation).kernel;
  if (const auto* narrow = std::get_if<NarrowKernel>(&kernel)) {
    Packer(layer, *narrow, tensors, kernels).pack(*this);
    if (kernels.convolve_blocks != nullptr && usage == Usage::kWholeMaps)
      winograd = WinogradWeights::pack(layer, tensors);
  } else {
    Packer(layer, std::get<MediumKernel>(kernel), tensors, kernels).pack(*this);
  }
}

}  // namespace npu::cpu
