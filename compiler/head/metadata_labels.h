#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace npu {

/// The labels in the "names" of a model's metadata: a dictionary from 0 up, or a list, as Python
/// or JSON writes it. Empty where it is neither.
std::vector<std::string> parse_metadata_labels(std::string_view text);

}  // namespace npu
