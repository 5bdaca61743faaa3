#pragma once

#include <filesystem>

#include "compiler/graph/proto.h"

namespace npu {

/// Reads the weights that a graph keeps in other files, which must be in the folder of `model`.
void read_external_data(onnx::GraphProto& graph, const std::filesystem::path& model);

}  // namespace npu
