// Keeps a model that quantization has ruined from being written.
#include "compiler/quantize/quantize.h"

#include <algorithm>

#include "compiler/verify/compare.h"

namespace npu {
namespace {

std::string list_worst_layers(const Graph& graph, const Model& model, const Samples& samples,
                              const Workers& workers) {
  std::vector<Sample> failed =
      is_poor(model, model.check->own) ? samples.check.own : samples.check.widened;
  failed.resize(std::min<std::size_t>(failed.size(), 8));
  std::vector<TensorError> errors =
      compare_tensors(graph, std::make_shared<const Model>(model), "cpu", failed, workers);
  std::ranges::stable_sort(errors, {},
                           [](const TensorError& error) { return error.own.decibels(); });
  errors.resize(std::min<std::size_t>(errors.size(), 5));
  std::string text;
  for (const TensorError& error : errors) {
    const Tensor& tensor = model.tensors[error.tensor];
    text += fmt::format("\n  {}: {:.1f} dB on its own, at {} bits", name_of(model, error),
                        error.own.decibels(), tensor.bits);
  }
  return text;
}

}  // namespace

std::optional<Error> find_ruin(const Graph& graph, const Model& model, const Samples& samples,
                               const Workers& workers) {
  if (judge_model(model) != Verdict::kRuined) return std::nullopt;
  const bool can_widen =
      std::ranges::any_of(model.layers, [&](const Layer& layer) { return !is_wide(model, layer); });
  return Error(
      fmt::format("quantization has ruined the model: {}. The layers that lose the most:{}",
                  describe_verdict(model), list_worst_layers(graph, model, samples, workers)),
      fmt::format(
          "Check that --calib holds inputs like the real ones, and that --mean and --std fit the "
          "model. {} --force writes it as it is.",
          can_widen ? "Try --precision auto or int16."
                    : "--end-nodes can cut the worst layers off."),
      Error::Kind::kRuinedModel);
}

}  // namespace npu
