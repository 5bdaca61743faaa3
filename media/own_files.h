// Tells the files that gst-npu has written, and so may replace, from the user's own.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>

#include "media/input_files.h"

namespace npu {

/// Every picture, archive, page and trace that is written has this near its start or its end.
inline constexpr std::string_view kOwnFileMark = "written by gst-npu";

/// Whether writing there loses nothing of the user's: there is no file, or it is empty, a device,
/// or has the mark.
bool may_replace(const std::filesystem::path& path);

/// Throws unless may_replace(). `option` is the one that names the file.
void require_replaceable(const std::filesystem::path& path, std::string_view option);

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
