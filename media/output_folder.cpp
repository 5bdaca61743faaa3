#include "media/output_folder.h"

#include <utility>

#include "media/own_files.h"
#include "runtime/support/error.h"

namespace npu {

OutputFolder::OutputFolder(std::filesystem::path folder, const std::vector<InputFile>& inputs)
    : folder_(std::move(folder)) {
  if (folder_.empty()) return;
  std::error_code error;
  std::filesystem::create_directories(folder_, error);
  if (error) {
    throw Error(fmt::format("cannot make the folder \"{}\": {}", folder_.string(), error.message()),
                "Choose a folder in a place where you may write.");
  }
  for (const InputFile& input : inputs)
    taken_.insert(std::filesystem::weakly_canonical(input.path, error));
}

std::filesystem::path OutputFolder::claim(const std::string& stem, const std::string& extension) {
  std::filesystem::path path = folder_ / (stem + extension);
  std::error_code ignored;
  const auto take = [&] {
    return may_replace(path) &&
           taken_.insert(std::filesystem::weakly_canonical(path, ignored)).second;
  };
  for (int number = 2; !take(); ++number)
    path = folder_ / fmt::format("{}-{}{}", stem, number, extension);
  return path;
}

}  // namespace npu
