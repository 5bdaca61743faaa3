#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "runtime/format/model.h"

namespace npu {

/// The labels of a model's classes, from a file with one a line: in the order of the classes, or
/// each after its class's number. A class that the file leaves out is named by its number. Throws
/// where the file does not fit the model.
std::vector<std::string> read_labels(const std::filesystem::path& path, const Model& model);

}  // namespace npu
