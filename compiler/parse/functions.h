#pragma once

#include "compiler/graph/proto.h"

namespace npu {

/// Replaces each call of one of the model's own functions by the function's nodes.
void inline_functions(onnx::ModelProto& model);

}  // namespace npu
