// What the paths that users give stand for.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "runtime/support/reporter.h"

namespace npu {

struct InputFile {
  enum class Kind : std::uint8_t { kPicture, kVideo, kArrays, kRaw };
  std::filesystem::path path;
  Kind kind;
};

/// Each path stands for a file, for the files of a folder and its subfolders by name, or for those
/// of a text list. Hidden files do not count. Throws for a path that comes to no file.
std::vector<InputFile> list_input_files(const std::vector<std::filesystem::path>& paths,
                                        Reporter& reporter);

}  // namespace npu
