#pragma once

#include <map>
#include <string>

#include "compiler/parse/import.h"

namespace npu {

/// Brings a graph of a later opset down to kOpset. Most versions only add element types, so most
/// nodes stay as they are. Those with no equivalent are added to the blockers, or are refused by
/// ONNX Runtime as unknown.
void adapt_newer_opsets(onnx::GraphProto& graph, std::map<std::string, int>& opsets,
                        Blockers& blockers);

}  // namespace npu
