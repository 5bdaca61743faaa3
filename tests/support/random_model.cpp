#include <algorithm>
#include <array>
#include <bit>

#include "runtime/arithmetic/fixed_point.h"
#include "runtime/support/random.h"
#include "runtime/support/rounding.h"
#include "tests/support/models.h"

namespace npu::test {
namespace {

/// Every tensor is batch × height × width × channels.
class RandomModel {
 public:
  /// Most counts of channels are multiples of `unit`.
  RandomModel(int seed, int unit, bool is_large = false)
      : random_(seed), is_narrow_(seed % 2 == 0), is_large_(is_large), unit_(unit) {}

  Model with_every_kind() {
    add_input(any_shape());
    for (int i = 0; i < 3; ++i) add_convolution();
    constexpr std::array kOthers = {
        &RandomModel::add_pool,   &RandomModel::add_resample,      &RandomModel::add_arithmetic,
        &RandomModel::add_table,  &RandomModel::add_normalization, &RandomModel::add_softmax,
        &RandomModel::add_reduce, &RandomModel::add_product,       &RandomModel::add_rearrange};
    for (const auto add : kOthers) (this->*add)();
    if (is_large_) add_grid_sample();
    return finish();
  }

  Model with_3x3_layers() {
    add_input(is_large_ ? Shape{1, between(66, 69), between(66, 69), 16}
                        : Shape{between(1, 2), between(15, 22), between(15, 22), between(16, 40)});
    add_3x3_convolution(true);
    add_3x3_convolution(false);
    return finish();
  }

  Model with_a_depthwise_layer() {
    add_input({1, between(3, 5), between(12, 24), between(1, 70)});
    const View input = dense_view(0, model_.tensors[0].shape);
    const Window window{3, between(1, 2), 1, between(0, 1), between(0, 1)};
    Convolution convolution{window, window};
    convolution.groups = input.channels();
    add_with_any_residual({input}, input.channels(), convolution);
    return finish();
  }

  /// Two anchors share each of the head's tensors.
  Model with_a_head() {
    add_input(any_shape());
    for (int i = 0; i < 4; ++i) add_same_size_convolution(6);
    CellHead head{.coding = CellHead::Coding::kOffsets,
                  .scores = static_cast<CellHead::Scores>(between(0, 1)),
                  .extras = CellHead::Extras::kKeypoints,
                  .keypoints = {2, 1, 0},
                  .levels = {2, {.stride = {8, 8}}}};
    const auto add_branch = [&](int channels, auto CellHead::Level::* member) {
      add_same_size_convolution(2 * channels);
      Tensor& tensor = model_.tensors.back();
      tensor.scale = 8.0F / static_cast<float>(tensor.largest());
      View view = dense_view(model_.layers.back().output, tensor.shape);
      view.axes.erase(view.axes.begin());
      view.axes[2].size = channels;
      for (CellHead::Level& level : head.levels) {
        level.*member = view;
        view.offset += channels;
      }
    };
    add_branch(4, &CellHead::Level::boxes);
    add_branch(2, &CellHead::Level::classes);
    add_branch(4, &CellHead::Level::extras);
    if (!one_in(3)) add_branch(1, &CellHead::Level::objectness);
    add_table();
    model_.head = {"random", head};
    return finish();
  }

 private:
  Shape any_shape() {
    return is_large_ ? Shape{1, between(46, 50), between(100, 110), between(1, 4)}
                     : Shape{between(1, 2), between(3, 11), between(3, 13),
                             round_up(between(1, 40), unit_)};
  }

  void add_input(const Shape& shape) {
    model_.inputs = {{"x", ElementType::kFloat32, shape}};
    model_.segments = {{std::nullopt, {{"x", dense_view(add_tensor(shape), shape)}}, 0, {}}};
  }

  Model finish() {
    for (int i = 1; i < std::ssize(model_.tensors); ++i) {
      const Shape& sizes = model_.tensors[i].shape;
      model_.outputs.push_back({{std::to_string(i), ElementType::kFloat32, sizes},
                                Output::Source::kDevice,
                                {sizes, {{Shape(sizes.size()), dense_view(i, sizes)}}}});
    }
    model_.segments[0].layers = static_cast<int>(model_.layers.size());
    return model_;
  }

  int between(std::int64_t low, std::int64_t high) {
    return static_cast<int>(low + random_.below(high - low + 1));
  }
  bool one_in(int count) { return random_.below(count) == 0; }
  /// Often at an end of its range.
  int extreme(int low, int high) {
    return one_in(4) ? (one_in(2) ? low : high) : between(low, high);
  }

  template <typename T>
  std::vector<T> extremes(std::int64_t count, int low, int high) {
    std::vector<T> values(count);
    for (T& value : values) value = static_cast<T>(extreme(low, high));
    return values;
  }

  int add_tensor(const Shape& shape) {
    Tensor tensor{"t", shape, is_narrow_ || one_in(2) ? 8 : 16};
    tensor.zero_point = extreme(0, tensor.largest());
    model_.tensors.push_back(tensor);
    return static_cast<int>(model_.tensors.size()) - 1;
  }

  void add_layer(const std::vector<View>& inputs, const Shape& shape, const Operation& operation) {
    model_.layers.push_back({{"layer"}, inputs, add_tensor(shape), operation});
  }

  /// Some channels of the input or of a convolution's output, perhaps with rows picked at random.
  View any_view() {
    const int tensor = between(0, std::min<std::int64_t>(std::ssize(model_.tensors) - 1, 3));
    View view = dense_view(tensor, model_.tensors[tensor].shape);
    if (one_in(2)) view.offset = between(0, view.channels() - 1) & -unit_;
    view.axes[3].size -= static_cast<int>(view.offset);
    if (Axis& axis = view.axes[between(1, 2)]; one_in(4)) {
      for (int i = 0; i < axis.size; ++i)
        axis.table.push_back(between(0, axis.size - 1) * axis.stride);
    }
    return view;
  }

  Window any_window(int size) {
    Window window{between(1, 3), between(1, is_large_ && !one_in(4) ? 1 : 2), between(1, 2),
                  between(0, 2), between(0, 2)};
    window.pad_after += std::max(window.extent() - size, 0);
    return window;
  }

  Factor any_factor(int bits) {
    return {extreme(-kMaxMantissa, kMaxMantissa), between(18, 22) + bits};
  }

  template <typename Weight>
  CurveKernel<Weight> curve_kernel(int outputs, int depth) {
    // Pairs that are safe with others, safe alone or not at all; or whatever the sum allows.
    const int limit = sizeof(Weight) == 1 ? std::array{35, 63, 127, 127}[between(0, 3)]
                                          : std::min(kMaxInt16, 262000 / depth - 1);
    const auto bits = [](int value) {
      return static_cast<int>(std::bit_width(static_cast<unsigned>(value)));
    };
    const int shift =
        one_in(5) ? -3 : bits(depth) / 2 + (sizeof(Weight) == 1 ? 0 : bits(limit) - 4);
    CurveKernel<Weight> kernel{extremes<Weight>(std::int64_t{outputs} * depth, -limit - 1, limit),
                               extremes<std::int32_t>(outputs, -20000, 20000),
                               extremes<std::int8_t>(outputs, shift, shift + 7),
                               extremes<std::int16_t>(outputs, 0, kMaxInt16),
                               {extreme(0, kCurvePositions - 1)},
                               extreme(0, kMaxInt16)};
    const int reach = one_in(4) ? kMaxInt16 : 3000;
    for (Curve::Coefficients* row :
         {&kernel.curve.constant, &kernel.curve.linear, &kernel.curve.quadratic}) {
      std::ranges::copy(extremes<std::int16_t>(Curve::kSegments, -reach - 1, reach), row->begin());
    }
    if (one_in(4)) kernel.curve = {};
    kernel.curve.ramp = extreme(-kMaxInt16, kMaxInt16);
    kernel.curve.ramp_start = extreme(kLowestRampStart, 0);
    kernel.curve.zoom = kernel.curve.origin % 3 == 1 ? kernel.curve.origin % (kMaxZoom + 1) : 0;
    if (one_in(2))
      kernel.gains = extremes<std::int16_t>(outputs, 0, one_in(2) ? kPlainGain : kMaxNarrowGain);
    return kernel;
  }

  WideKernel wide_kernel(int outputs, int depth) {
    WideKernel kernel{
        extremes<std::int16_t>(std::int64_t{outputs} * depth, -kMaxWideWeight, kMaxWideWeight),
        extremes<std::int64_t>(outputs, -(1 << 30), 1 << 30),
        {},
        between(0, kKnotPositions - 1),
        extremes<std::int32_t>(WideKernel::kSegments + 1, -5000, one_in(2) ? 5000 : 1 << 20),
        any_factor(0)};
    for (int i = 0; i < outputs; ++i) kernel.factors.push_back(any_factor(14));
    if (one_in(2)) kernel.gains = extremes<std::int16_t>(outputs, 0, kMaxChannelGain);
    return kernel;
  }

  void add_convolution() {
    std::vector<View> inputs = {any_view()};
    const Shape input = inputs[0].shape();
    Convolution convolution{any_window(static_cast<int>(input[1])),
                            any_window(static_cast<int>(input[2]))};
    int outputs = round_up(between(1, is_large_ ? 5 : 70), unit_);
    if (one_in(3)) {
      const int channels = inputs[0].channels();
      convolution.groups = one_in(2) || channels % 2 != 0 ? channels : 2;
      outputs = convolution.groups * (one_in(2) ? 1 : between(1, 3));
    } else if (one_in(2)) {
      inputs.push_back(inputs[0]);
      inputs[1].axes[3].size = between(1, input[3]);
    }
    add_with_any_residual(inputs, outputs, convolution);
  }

  void add_3x3_convolution(bool is_depthwise) {
    std::vector<View> inputs = {any_view()};
    const auto any_padding = [&] {
      return Window{3, is_depthwise && one_in(4) ? 2 : 1, is_depthwise && one_in(4) ? 2 : 1,
                    between(0, 2), between(0, 2)};
    };
    Convolution convolution{any_padding(), any_padding()};
    if (is_depthwise) {
      convolution.groups = inputs[0].channels();
    } else if (!is_large_ && one_in(3)) {
      inputs.push_back(dense_view(inputs[0].tensor, model_.tensors[inputs[0].tensor].shape));
    }
    const int outputs = is_depthwise ? convolution.groups : between(1, is_large_ ? 4 : 36);
    add_with_any_residual(inputs, outputs, convolution);
  }

  void add_with_any_residual(const std::vector<View>& inputs, int outputs,
                             Convolution convolution) {
    const Shape input = inputs[0].shape();
    const Shape output = {input[0], convolution.rows.output_size(static_cast<int>(input[1])),
                          convolution.columns.output_size(static_cast<int>(input[2])), outputs};
    if (one_in(2) && count_elements(model_.tensors[0].shape) >= outputs + output[2]) {
      convolution.residual = dense_view(0, output);
      for (Axis& axis : convolution.residual->axes)
        axis.stride = &axis >= &convolution.residual->axes[2] ? 1 : 0;
    }
    add_with_weights(inputs, output, convolution);
  }

  /// It reads one or two of the first tensors, and may add a third.
  void add_same_size_convolution(int outputs) {
    const auto any_whole = [&] {
      const int tensor = between(0, std::min<std::int64_t>(std::ssize(model_.tensors) - 1, 4));
      return dense_view(tensor, model_.tensors[tensor].shape);
    };
    std::vector<View> inputs(between(1, 2));
    std::ranges::generate(inputs, any_whole);
    const int pad = between(0, 1);
    const Window window{1 + 2 * pad, 1, 1, pad, pad};
    Convolution convolution{window, window};
    if (const View added = any_whole(); added.channels() == outputs) convolution.residual = added;
    Shape output = inputs[0].shape();
    output[3] = outputs;
    add_with_weights(inputs, output, convolution);
  }

  void add_with_weights(const std::vector<View>& inputs, const Shape& output,
                        Convolution convolution) {
    const auto outputs = static_cast<int>(output[3]);
    const int depth = convolution.rows.size * convolution.columns.size * count_channels(inputs) /
                      convolution.groups;
    if (is_narrow_) {
      convolution.kernel = curve_kernel<std::int8_t>(outputs, depth);
    } else if (one_in(2)) {
      convolution.kernel = curve_kernel<std::int16_t>(outputs, depth);
    } else {
      convolution.kernel = wide_kernel(outputs, depth);
    }
    add_layer(inputs, output, convolution);
  }

  void add_pool() {
    const View input = any_view();
    const MaxPool pool{any_window(input.axes[1].size), any_window(input.axes[2].size)};
    const Shape shape = {input.axes[0].size, pool.rows.output_size(input.axes[1].size),
                         pool.columns.output_size(input.axes[2].size), input.channels()};
    add_layer({input}, shape, pool);
    model_.tensors.back() = model_.tensors[input.tensor];
    model_.tensors.back().shape = shape;
  }

  void add_resample() {
    const View input = any_view();
    // Any weights, those of an enlargement, or those of an average.
    const int kind = between(0, 2);
    const auto taps = [&](int axis) {
      Taps made{3, extremes<std::int32_t>(12, 0, input.axes[axis].size - 1),
                extremes<std::int32_t>(12, -(1 << 18), 1 << 19)};
      for (std::int32_t& weight : made.weights) {
        if (kind == 1) weight &= -(1 << 16);
        if (kind == 2) weight = weight > 0 ? (1 << kTapBits) / 3 : 0;
      }
      return made;
    };
    add_layer({input}, {input.axes[0].size, 4, 4, input.channels()},
              Resample{taps(1), taps(2), any_factor(kResampleBits)});
  }

  void add_arithmetic() {
    const View first = any_view();
    View second = first;
    second.axes[between(0, 3)].stride = 0;
    const auto kind = static_cast<Arithmetic::Kind>(one_in(2) ? between(0, 4) : 3 * between(0, 1));
    add_layer({first, second}, first.shape(),
              Arithmetic{kind,
                         any_factor(kind == Arithmetic::Kind::kDivide     ? 20
                                    : kind == Arithmetic::Kind::kMultiply ? between(6, 16)
                                                                          : 2),
                         any_factor(0).mantissa});
  }

  void add_table() {
    const View input = any_view();
    add_layer({input}, input.shape(),
              Table{extremes<std::uint16_t>(model_.tensors[input.tensor].largest() + 1, 0, 255)});
  }

  void add_normalization() {
    const View input = any_view();
    add_layer(
        {input}, input.shape(),
        Normalization{one_in(2), extreme(0, 1 << 20),
                      extremes<std::int32_t>(input.channels(), -kMaxGain, kMaxGain),
                      between(30, 34), extremes<std::int32_t>(input.channels(), -9000, 9000)});
  }

  void add_softmax() {
    const View input = any_view();
    Softmax softmax{extremes<std::int32_t>(Softmax::kEntries, 0, 1 << kExponentialBits),
                    extremes<std::int32_t>(Softmax::kEntries, 0, 1 << kExponentialBits),
                    any_factor(-10)};
    softmax.coarse[0] = softmax.fine[0] = 1 << kExponentialBits;
    add_layer({input}, input.shape(), softmax);
  }

  void add_reduce() {
    View input = any_view();
    input.axes.erase(input.axes.begin(), input.axes.begin() + between(1, 2));
    add_layer({input}, {input.axes[0].size, input.axes.size() == 3 ? input.channels() : 1},
              Reduce{static_cast<Reduce::Kind>(between(0, 2)), any_factor(3)});
  }

  void add_product() {
    View input = any_view();
    input.axes.erase(input.axes.begin());
    if (one_in(2) || is_large_) std::swap(input.axes[1], input.axes[2]);
    add_layer({input, input}, {input.axes[0].size, input.axes[1].size, input.axes[1].size},
              MatMul{any_factor(10)});
  }

  void add_rearrange() {
    View input = any_view();
    const int axis = between(0, 3);
    // Single channels then alternate, as in a shuffle.
    if (axis == 3 && one_in(2)) input.axes[3].size = 1;
    Shape shape = input.shape();
    Shape second(4);
    second[axis] = shape[axis];
    shape[axis] *= 2;
    add_layer({input, input}, shape, Rearrange{{Shape(4), second}, {{}, any_factor(0)}});
  }

  /// Its points are the first values of the input.
  void add_grid_sample() {
    const View input = any_view();
    const Factor step{between(1, 1 << 10), model_.tensors[0].bits - 8};
    add_layer({input, dense_view(0, {1, 50, 2})}, {1, 50, input.channels()},
              GridSample{{step, step}, one_in(2), any_factor(kResampleBits)});
  }

  Random random_;
  bool is_narrow_;
  bool is_large_;
  int unit_;
  Model model_;
};

}  // namespace

Model random_model(int seed) {
  return RandomModel(seed, 1).with_every_kind();
}

Model aligned_random_model(int seed) {
  return RandomModel(seed, 16).with_every_kind();
}

Model large_random_model(int seed) {
  return RandomModel(seed, 1, true).with_every_kind();
}

Model random_3x3_model(int seed, bool is_large) {
  return RandomModel(seed, is_large ? 16 : 4, is_large).with_3x3_layers();
}

Model random_depthwise_model(int seed) {
  return RandomModel(seed, 1).with_a_depthwise_layer();
}

Model random_detector(int seed) {
  return RandomModel(seed, 1, true).with_a_head();
}

}  // namespace npu::test
