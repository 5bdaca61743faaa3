#pragma once

#include <filesystem>

#include "compiler/graph/proto.h"

namespace npu {

/// Reads an ONNX file, and the weights that it keeps in other files.
onnx::ModelProto load_onnx(const std::filesystem::path& path);

}  // namespace npu
