// What the paths that users give stand for.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace npu {

struct InputFile {
  enum class Kind : std::uint8_t { kPicture, kVideo, kArrays, kRaw };
  std::filesystem::path path;
  Kind kind;
};

struct InputFiles {
  std::vector<InputFile> files;
  int ignored = 0;  ///< Files of a folder that are of no such kind.
};

/// A file, the files of a folder and its subfolders by name, or those of a text list. Hidden files
/// do not count. Throws where that comes to nothing.
InputFiles list_input_files(const std::filesystem::path& path);

}  // namespace npu
