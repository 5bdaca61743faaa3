#include "compiler/quantize/passes.h"

#include <algorithm>

#include "compiler/verify/device_model.h"
#include "runtime/arithmetic/window_layers.h"
#include "runtime/support/random.h"

namespace npu {
namespace {

/// Windows that are held at a time, in bytes. A larger model takes more than one pass.
constexpr std::int64_t kWindowBudget = std::int64_t{512} << 20;

/// Some of the windows that one convolution meets.
struct WindowSample {
  int layer;
  std::int64_t size;       ///< Of a window.
  std::int64_t per_input;  ///< Windows from each sample.
  std::vector<std::int16_t> values{};
};

WindowSample plan_windows(const Model& model, int index, std::int64_t samples, Effort effort) {
  const Layer& layer = model.layers[index];
  const auto& convolution = std::get<Convolution>(layer.operation);
  const std::int64_t size =
      std::int64_t{count_channels(layer.inputs)} * convolution.rows.size * convolution.columns.size;
  const std::int64_t wanted =
      std::min<std::int64_t>(effort == Effort::kThorough ? 24576 : 12288, kWindowBudget / 8 / size);
  return {index, size,
          std::clamp<std::int64_t>(wanted / samples, 1, model.tensors[layer.output].rows())};
}

void collect_windows(const std::shared_ptr<const Model>& model, const std::vector<Sample>& samples,
                     std::vector<WindowSample>& batch, const Workers& workers) {
  std::map<int, WindowSample*> by_output;
  for (WindowSample& windows : batch) {
    windows.values.resize(windows.size * windows.per_input * samples.size());
    by_output[model->layers[windows.layer].output] = &windows;
  }
  // A layer's inputs are still whole when it has just been run.
  const auto observe = [&](int sample, int tensor, const Memory& memory) {
    const auto found = by_output.find(tensor);
    if (found == by_output.end()) return;
    WindowSample& windows = *found->second;
    const Layer& layer = model->layers[windows.layer];
    const std::int64_t rows = model->tensors[tensor].rows();
    Random random(std::int64_t{sample} * std::ssize(model->layers) + windows.layer);
    Scratch unused;
    for (std::int64_t i = 0; i < windows.per_input; ++i) {
      const std::int64_t first = rows * i / windows.per_input;
      const std::int64_t index = first + random.below(rows * (i + 1) / windows.per_input - first);
      load_window(std::get<Convolution>(layer.operation),
                  Row{memory, unused, layer.inputs, tensor, model->tensors[tensor].shape, index},
                  &windows.values[(sample * windows.per_input + i) * windows.size]);
    }
  };
  run_device_model(model, samples, "sample activations", workers, {}, observe);
}

}  // namespace

NarrowWeights round_for_samples(const Network& network, const std::shared_ptr<const Model>& draft,
                                const std::vector<Sample>& samples, Effort effort,
                                const Workers& workers) {
  std::vector<std::vector<WindowSample>> batches;
  std::int64_t bytes = kWindowBudget;
  NarrowWeights rounded;
  for (int i = 0; i < std::ssize(draft->layers); ++i) {
    const auto* convolution = std::get_if<Convolution>(&draft->layers[i].operation);
    if (convolution == nullptr || !std::holds_alternative<NarrowKernel>(convolution->kernel))
      continue;
    const WindowSample windows = plan_windows(*draft, i, std::ssize(samples), effort);
    // A few windows say less about the mean than rounding to the nearest assumes.
    if (windows.per_input * std::ssize(samples) < 32) continue;
    const std::int64_t size = 2 * windows.size * windows.per_input * std::ssize(samples);
    if (bytes + size > kWindowBudget) {
      batches.emplace_back();
      bytes = 0;
    }
    bytes += size;
    batches.back().push_back(windows);
    rounded.try_emplace(i);
  }
  for (std::vector<WindowSample>& batch : batches) {
    collect_windows(draft, samples, batch, workers);
    std::ranges::stable_sort(batch, std::greater{}, &WindowSample::size);
    workers.for_each("round weights", static_cast<int>(batch.size()), [&](int i, int /*worker*/) {
      const int index = batch[i].layer;
      const auto& convolution = std::get<Convolution>(draft->layers[index].operation);
      const LayerPlan& plan = network.layers[index];
      rounded.at(index) = round_with_compensation(
          FoldedWeights(draft->layers[index], plan, draft->tensors, KernelKind::kNarrow), plan.bias,
          convolution.groups, convolution.rows.size * convolution.columns.size, batch[i].values,
          workers.reporter);
      batch[i].values = std::vector<std::int16_t>();
    });
  }
  return rounded;
}

}  // namespace npu
