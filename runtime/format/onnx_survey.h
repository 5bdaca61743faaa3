// What a serialized ONNX model holds, found without parsing it.
#pragma once

#include <optional>
#include <string_view>

namespace npu {

/// The first limit that the model exceeds, such as "more than 100,000 nodes".
std::optional<std::string_view> find_excess(std::string_view onnx);

/// Why ONNX Runtime might open a file for the model, such as "names a file of weights".
std::optional<std::string_view> find_outside_reference(std::string_view onnx);

}  // namespace npu
