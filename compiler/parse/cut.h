// --start-nodes and --end-nodes.
#pragma once

#include "compiler/parse/import.h"
#include "compiler/parse/parse.h"

namespace npu {

/// Makes the named tensors, and the named nodes' outputs, the graph's outputs.
void cut_at_ends(Graph& graph, const std::vector<std::string>& names);

/// Makes the named tensors, and what the named nodes read, the graph's inputs. The input shapes
/// that this uses up are removed from `options`.
void cut_at_starts(ImportedModel& model, ParseOptions& options, const Workers& workers);

}  // namespace npu
