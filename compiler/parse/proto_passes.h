// The passes over ONNX's protobuf types, in the order in which import_onnx() runs them.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "compiler/graph/proto.h"
#include "compiler/parse/import.h"

namespace npu {

/// Reads an ONNX file that is within the limits. Weights that it keeps in other files stay there.
/// `content`, unless it is null, takes the place of the file's.
onnx::ModelProto load_onnx(const std::filesystem::path& path, const std::string* content);

/// Replaces each call of one of the model's own functions by the function's nodes.
void inline_functions(onnx::ModelProto& model);

/// Reads the weights that a graph keeps in other files, which must be in the folder of `model`.
/// An empty path has no folder.
void read_external_data(onnx::GraphProto& graph, const std::filesystem::path& model);

/// Makes every float16 a float32, in subgraphs too.
void widen_float16(onnx::GraphProto& graph);

/// Rewrites pooling with ceil_mode so that no window starts beyond the input's end. That is the
/// rule of opset 22, of PyTorch, and of today's ONNX Runtime at every opset. ONNX Runtime 1.20
/// keeps such a window, which holds no value, and with count_include_pad it counts what lies beyond
/// the padding.
void drop_empty_pooling_windows(onnx::GraphProto& graph, int opset);

/// Brings a graph of a later opset down to kOpset. Most versions only add element types, so most
/// nodes stay as they are. Those with no equivalent are added to the blockers, or are refused by
/// ONNX Runtime as unknown.
void adapt_newer_opsets(onnx::GraphProto& graph, std::map<std::string, int>& opsets,
                        Blockers& blockers);

}  // namespace npu
