#pragma once

#include <filesystem>
#include <set>
#include <string>

#include "media/input_files.h"

namespace npu {

/// Names the files that a command writes for its inputs, so that none replaces another, an input,
/// or any file that is not from an earlier run.
class OutputFolder {
 public:
  /// Makes the folder. An empty path stands for none.
  OutputFolder(std::filesystem::path folder, const std::vector<InputFile>& inputs);

  explicit operator bool() const { return !folder_.empty(); }

  /// The stem and the extension, with a number between them where that name is taken.
  std::filesystem::path claim(const std::string& stem, const std::string& extension);

 private:
  std::filesystem::path folder_;
  std::set<std::filesystem::path> taken_;
};

}  // namespace npu
