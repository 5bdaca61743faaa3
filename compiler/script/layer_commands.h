// The commands of a script that name layers.
#pragma once

#include "compiler/fuse/network.h"
#include "compiler/quantize/options.h"
#include "compiler/script/outcome.h"

namespace npu {

/// Returns whether it has changed the graph. `head` may be null.
bool change_output_activation(const ScriptCommand& command, const Head* head, Graph& graph,
                              ScriptOutcome& outcome);

void set_quantization_parameters(const ScriptCommand& command, const Network& network,
                                 QuantizeOptions& options, ScriptOutcome& outcome);

}  // namespace npu
