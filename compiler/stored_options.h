// What `npu parse` and `npu quantize` leave in an ONNX file, so that nothing is typed twice.
#pragma once

#include "compiler/options.h"

namespace npu {

/// Of the metadata entry that holds them.
inline constexpr const char* kOptionsKey = "gst-npu.options";

/// The model's preprocessing, thresholds and labels go into the graph's metadata.
void store_options(const Model& model, Graph& graph);

/// Fills in those of them that `options` leave open. Returns the labels.
std::vector<std::string> recall_options(const Graph& graph, CompileOptions& options);

}  // namespace npu
