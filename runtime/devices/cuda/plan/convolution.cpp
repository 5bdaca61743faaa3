#include "runtime/devices/cuda/plan/layers.h"
#include "runtime/devices/cuda/plan/packing.h"

namespace npu::cuda {
namespace {

/// A warp that shares a tile should have at least this many steps.
constexpr std::uint32_t kFewestSteps = 2;

/// `excess` is, for each channel, what the zero points add to its sum.
template <typename Weight>
void store_epilogue(Layout& layout, const CurveKernel<Weight>& kernel,
                    std::span<const std::int64_t> excess, EpilogueArguments& epilogue) {
  std::vector<CurveChannel> channels(round_up<std::size_t>(excess.size(), kPanelChannels));
  for (int i = 0; i < std::ssize(excess); ++i) {
    channels[i] = {static_cast<std::uint32_t>(kernel.bias[i] - excess[i]),
                   std::max<int>(kernel.shift[i], 0), std::max(-kernel.shift[i], 0),
                   kernel.multiplier[i], static_cast<std::int16_t>(gain_of(kernel, i))};
  }
  const Curve& curve = kernel.curve;
  std::vector<CurveSegment> segments(Curve::kSegments);
  for (int i = 0; i < Curve::kSegments; ++i)
    segments[i] = {curve.constant[i], curve.linear[i], curve.quadratic[i]};
  epilogue.residual_factor.mantissa = kernel.residual_multiplier;
  epilogue.shape = {curve.origin, curve.zoom, curve.ramp, curve.ramp_start};
  epilogue.curve_channels = layout.store(channels);
  epilogue.segments = layout.store(segments);
}

void store_epilogue(Layout& layout, const WideKernel& kernel, std::span<const std::int64_t> excess,
                    EpilogueArguments& epilogue) {
  std::vector<WideChannel> channels(round_up<std::size_t>(excess.size(), kPanelChannels));
  for (int i = 0; i < std::ssize(excess); ++i) {
    channels[i] = {kernel.bias[i] - excess[i], kernel.factors[i].mantissa,
                   static_cast<std::int16_t>(kernel.factors[i].shift),
                   kernel.gains.empty() ? std::int16_t{kUnitGain} : kernel.gains[i]};
  }
  epilogue.residual_factor = kernel.residual_factor;
  epilogue.shape.origin = kernel.origin;
  epilogue.wide_channels = layout.store(channels);
  epilogue.knots = layout.store(kernel.knots);
}

/// Large tiles need the fewest loads. Where they are too few to fill the GPU, they get narrower,
/// and then several warps share each.
Launch choose_tiles(const std::string& kind, std::uint32_t most_panels, TileArguments arguments,
                    int wanted_warps) {
  const auto tiles = divide_up<std::int64_t>(arguments.rows, kTileRows);
  while (most_panels > 1 && tiles * divide_up(arguments.panels, most_panels) < wanted_warps)
    most_panels /= 2;
  const std::uint32_t groups = divide_up(arguments.panels, most_panels);
  const std::uint32_t panels = divide_up(arguments.panels, groups);
  std::uint32_t& bits = arguments.sharing_bits;
  while (panels == 1 && 1 << bits < kBlockWarps && (tiles * groups << bits) < wanted_warps &&
         arguments.steps >> (bits + 1) >= kFewestSteps)
    ++bits;
  return {kind + "_tiles_" + std::to_string(panels), arguments, (tiles << bits) * kWarpThreads,
          groups};
}

class ConvolutionPlanner {
 public:
  ConvolutionPlanner(Layout& layout, const Layer& layer, const Convolution& convolution)
      : layout_(layout),
        layer_(layer),
        convolution_(convolution),
        output_(layout.tensor(layer.output)),
        channels_(static_cast<int>(output_.shape[3])),
        is_wide_(std::holds_alternative<WideKernel>(convolution.kernel)),
        weights_(std::visit(
            [](const auto& kernel) {
              return std::vector<std::int16_t>(kernel.weights.begin(), kernel.weights.end());
            },
            convolution.kernel)) {}

  std::vector<Step> plan() {
    std::optional<Chunks> chunks = list_chunks(layout_, layer_, convolution_);
    if (!chunks) return {always(plan_direct())};
    std::vector<Step> steps;
    for (const Launch& launch : chunks->unfoldings) steps.push_back(always(launch));
    steps.push_back(plan_tiles(*chunks));
    return steps;
  }

 private:
  EpilogueArguments plan_epilogue(std::span<const std::int64_t> excess) {
    EpilogueArguments epilogue{.output = layout_.output_of(layer_),
                               .has_residual = convolution_.residual.has_value()};
    if (convolution_.residual) epilogue.residual = layout_.rows_of(*convolution_.residual);
    std::visit([&](const auto& kernel) { store_epilogue(layout_, kernel, excess, epilogue); },
               convolution_.kernel);
    return epilogue;
  }

  Step plan_tiles(const Chunks& chunks) {
    const bool is_narrow = std::holds_alternative<NarrowKernel>(convolution_.kernel);
    const PackedWeights packed =
        pack_weights(weights_, channels_, chunks.meanings, is_narrow ? 1 : kWidePlanes);
    const TileArguments arguments{
        .chunks = layout_.store(chunks.chunks),
        .weights = layout_.store(packed.digits),
        .steps = static_cast<std::uint32_t>(chunks.chunks.size() / kStepChunks),
        .panels = static_cast<std::uint32_t>(divide_up(channels_, kPanelChannels)),
        .rows = static_cast<std::uint32_t>(output_.rows()),
        .pixels = pixels_of(output_.shape),
        .down = chunks.down,
        .right = chunks.right,
        .input_height = static_cast<std::uint32_t>(chunks.height),
        .input_width = static_cast<std::uint32_t>(chunks.width),
        .epilogue = plan_epilogue(packed.excess)};
    const char* kind = is_narrow ? "narrow" : is_wide_ ? "wide" : "medium";
    return [=](int warps) {
      return choose_tiles(kind, is_narrow ? kMostPanels : 1, arguments, warps);
    };
  }

  Launch plan_direct() {
    const int groups = convolution_.groups;
    const int taps = convolution_.rows.size * convolution_.columns.size;
    const std::int64_t group_inputs = count_channels(layer_.inputs) / groups;
    std::vector<Operand> inputs;
    std::vector<std::int16_t> weights;
    std::int64_t first = 0;
    for (const View& input : layer_.inputs) {
      inputs.push_back(layout_.axes_of(input));
      const int count = input.channels() / groups;
      for (int depth = 0; depth < taps * count; ++depth) {
        const std::int64_t index = depth / count * group_inputs + first + depth % count;
        for (int i = 0; i < channels_; ++i)
          weights.push_back(weights_[index + group_inputs * taps * i]);
        weights.resize(round_up<std::size_t>(weights.size(), kQuad));
      }
      first += count;
    }
    const DirectArguments arguments{
        window_of(layout_, layer_, convolution_.rows, convolution_.columns),
        layout_.store(inputs),
        static_cast<int>(inputs.size()),
        groups,
        Divisor::of(channels_ / groups),
        layout_.store(weights),
        plan_epilogue(std::vector<std::int64_t>(channels_))};
    const bool is_depthwise = group_inputs == 1 && channels_ == groups;
    return {std::string(is_wide_ ? "wide_" : "curve_") + (is_depthwise ? "depthwise" : "direct"),
            arguments, arguments.window.quads.count};
  }

  Layout& layout_;
  const Layer& layer_;
  const Convolution& convolution_;
  const Tensor& output_;
  int channels_;
  bool is_wide_;
  std::vector<std::int16_t> weights_;
};

}  // namespace

std::vector<Step> plan_convolution(Layout& layout, const Layer& layer,
                                   const Convolution& convolution) {
  return ConvolutionPlanner(layout, layer, convolution).plan();
}

}  // namespace npu::cuda
