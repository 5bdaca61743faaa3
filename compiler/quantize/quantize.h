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

/// Equalization changes the network's weights.
QuantizedModel quantize_network(const Graph& graph, Network& network, const Samples& samples,
                                const QuantizeOptions& options, const Workers& workers);

/// For a ruined model, an error that names the layers to blame.
std::optional<Error> find_ruin(const Graph& graph, const Model& model, const Samples& samples,
                               const Workers& workers);

}  // namespace npu
