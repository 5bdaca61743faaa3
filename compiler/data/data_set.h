// Ultralytics' description of a data set, which is mostly called data.yaml.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "runtime/format/model.h"

namespace npu {

bool is_data_set(const std::filesystem::path& path);

class DataSet {
 public:
  explicit DataSet(const std::filesystem::path& file);

  /// By class. Empty where the file names none.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  /// The folders or lists of the first of these splits that the file has. Throws where it has none,
  /// or where they are not there.
  [[nodiscard]] std::vector<std::filesystem::path> find_pictures(
      const std::vector<std::string>& splits) const;

 private:
  std::filesystem::path file_;
  std::filesystem::path root_;
  std::vector<std::string> names_;
  std::map<std::string, std::vector<std::string>> splits_;
};

/// The labels of a label file or of a data set. Throws where they do not fit the model.
std::vector<std::string> read_any_labels(const std::filesystem::path& path, const Model& model);

}  // namespace npu
