#include "media/own_files.h"

#include <algorithm>
#include <fstream>

#include <utility>
#include "runtime/support/error.h"

namespace npu {

bool may_replace(const std::filesystem::path& path) {
  constexpr std::uintmax_t kSearched = 512;
  std::error_code no_file;
  const std::uintmax_t size = std::filesystem::file_size(path, no_file);
  if (no_file || size == 0) return true;
  std::ifstream file(path, std::ios::binary);
  std::string bytes(std::min(size, kSearched), '\0');
  const auto has_mark_at = [&](std::uintmax_t offset) {
    file.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes));
    return bytes.find(kOwnFileMark) != std::string::npos;
  };
  return has_mark_at(0) || has_mark_at(size - bytes.size());
}

void require_replaceable(const std::filesystem::path& path, std::string_view option) {
  if (may_replace(path)) return;
  throw Error(fmt::format("{} would replace \"{}\", which is no earlier output of that kind",
                          option, path.string()),
              fmt::format("Give {} another name, or delete the file first.", option));
}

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
