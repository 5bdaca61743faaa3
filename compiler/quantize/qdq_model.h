// A quantized network as standard ONNX, from which the same integers can be compiled again.
#pragma once

#include "compiler/lower/lower.h"

namespace npu {

/// `graph` is the network's own. `postprocessing` has the model's outputs and metadata, and the
/// nodes that lead there from `graph`'s values.
std::string export_qdq_model(const Graph& graph, const Graph& postprocessing,
                             const Network& network, const Quantized& quantized);

}  // namespace npu
