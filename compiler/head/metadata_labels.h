#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace npu {

/// The labels in the "names" of a model's metadata: a dictionary from 0 up, or a list, as Python,
/// JSON or YAML writes it. Empty where the text is neither.
std::vector<std::string> parse_metadata_labels(std::string_view text);

}  // namespace npu
