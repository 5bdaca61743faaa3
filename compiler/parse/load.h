#pragma once

#include <filesystem>

#include "compiler/graph/proto.h"

namespace npu {

/// Reads an ONNX file that is within the limits. Weights that it keeps in other files stay there.
onnx::ModelProto load_onnx(const std::filesystem::path& path);

}  // namespace npu
