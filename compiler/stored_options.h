// What `npu parse` and `npu quantize` leave in an ONNX file, so that nothing is typed twice.
#pragma once

#include "compiler/options.h"

namespace npu {

/// The key of the metadata entry that holds the options.
inline constexpr const char* kOptionsKey = "gst-npu.options";

/// The model's preprocessing, thresholds and labels go into the graph's metadata.
void store_options(const Model& model, Graph& graph);

/// Fills in the stored options that `options` leave open, and returns the stored labels.
std::vector<std::string> recall_options(const Graph& graph, CompileOptions& options);

}  // namespace npu
