#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/format/model.h"

namespace npu {

/// How many classes the head tells apart. Unknown where the model gives their numbers.
std::optional<int> count_classes(const Model& model);

/// The classes of a list of labels or numbers with commas between them.
std::vector<int> parse_classes(std::string_view list, const std::vector<std::string>& labels,
                               std::optional<int> classes);

/// The entries of a list such as "person=0.5,2=0.3", by label or number.
std::vector<std::pair<std::string, float>> parse_class_scores(std::string_view list);

/// The labels of a model's classes, from a file with one a line: in the order of the classes, or
/// each after its class's number. A class that the file leaves out is named by its number. Throws
/// where the file does not fit the model.
std::vector<std::string> read_labels(const std::filesystem::path& path, const Model& model);

}  // namespace npu
