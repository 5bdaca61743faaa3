#pragma once

#include "compiler/graph/proto.h"

namespace npu {

/// Rewrites pooling with ceil_mode so that no window starts beyond the input's end. That is the
/// rule of opset 22, of PyTorch, and of today's ONNX Runtime at every opset. ONNX Runtime 1.20
/// keeps such a window, which holds no value, and with count_include_pad it counts what lies beyond
/// the padding.
void drop_empty_pooling_windows(onnx::GraphProto& graph, int opset);

}  // namespace npu
