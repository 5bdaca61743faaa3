// Chooses scales, weights and widths, and proves what they come to.
#pragma once

#include <cstdint>
#include <optional>

#include "compiler/lower/lower.h"
#include "compiler/quantize/options.h"
#include "compiler/verify/judge.h"
#include "inspect/verdict.h"
#include "runtime/support/error.h"

namespace npu {

struct QuantizedModel {
  Quantized choices;
  Model model;  ///< With its check, where there was something to check it on.
};

/// Whether quantize_network() may search for widths, for which it needs the calibration samples'
/// references.
bool may_search(const Graph& graph, const Network& network, const Samples& samples,
                const QuantizeOptions& options);

/// Equalization changes the network's weights.
QuantizedModel quantize_network(const Graph& graph, Network& network, const Samples& samples,
                                const Survey& survey, std::vector<Reference> references,
                                const QuantizeOptions& options, const Workers& workers);

/// Gives the tensors the largest thresholds for lossy reuse that leave the results as good as a
/// camera's noise does.
void choose_reuse_thresholds(Model& model, const Samples& samples, const Workers& workers);

/// For a ruined model, an error that names the layers to blame.
std::optional<Error> find_ruin(const Graph& graph, const Model& model, const Samples& samples,
                               const Workers& workers);

}  // namespace npu
