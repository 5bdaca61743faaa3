// Keeps a model that quantization has ruined from being written.
#pragma once

#include <optional>

#include "compiler/quantize/quantize.h"
#include "inspect/verdict.h"
#include "runtime/support/error.h"

namespace npu {

/// For a ruined model, an error that names the layers to blame.
std::optional<Error> find_ruin(const Graph& graph, const Model& model, const Samples& samples,
                               const Workers& workers);

}  // namespace npu
