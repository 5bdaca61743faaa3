#include "compiler/quantize/gate.h"

#include <algorithm>

#include "compiler/verify/compare.h"

namespace npu {
namespace {

constexpr double kRuinedAgreement = 70;
constexpr double kRuinedDecibels = 10;

std::string list_worst_layers(const Graph& graph, const Model& model, const Samples& samples,
                              const Workers& workers) {
  std::vector<TensorError> errors = compare_tensors(graph, std::make_shared<const Model>(model),
                                                    "cpu", samples.for_checking(8), workers);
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

bool is_ruined(const Accuracy& accuracy) {
  return accuracy.agreement ? *accuracy.agreement < kRuinedAgreement
                            : accuracy.sqnr < kRuinedDecibels;
}

std::string describe_verdict(const std::optional<Accuracy>& accuracy, const Samples& samples) {
  if (!accuracy) return "unknown, since there was no real data to check it on";
  if (samples.are_reused()) {
    return fmt::format("{}, on the {} calibration sample{} reused, since there are fewer than {}",
                       describe(*accuracy), accuracy->samples, accuracy->samples == 1 ? "" : "s",
                       Samples::kFewest);
  }
  return fmt::format("{}, on {} samples kept out of calibration", describe(*accuracy),
                     accuracy->samples);
}

std::optional<Error> find_ruin(const Graph& graph, const QuantizedModel& quantized,
                               const Samples& samples, const Workers& workers) {
  const std::optional<Accuracy>& accuracy = quantized.accuracy;
  if (!accuracy || !is_ruined(*accuracy)) return std::nullopt;
  const bool can_widen = std::ranges::any_of(
      quantized.model.layers, [&](const Layer& layer) { return !is_wide(quantized.model, layer); });
  return Error(
      fmt::format("quantization has ruined the model: {}. The layers that lose the most:{}",
                  describe(*accuracy), list_worst_layers(graph, quantized.model, samples, workers)),
      fmt::format(
          "Check that --calib holds inputs like the real ones, and that --mean and --std fit the "
          "model. {} --force writes it as it is.",
          can_widen ? "Try --precision auto or int16."
                    : "--end-nodes can cut the worst layers off."));
}

}  // namespace npu
