#pragma once

#include "compiler/graph/proto.h"

namespace npu {

/// Makes every float16 a float32, in subgraphs too.
void widen_float16(onnx::GraphProto& graph);

}  // namespace npu
