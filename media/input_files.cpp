#include "media/input_files.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <optional>
#include <set>

#include "runtime/support/error.h"
#include "runtime/support/files.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

namespace fs = std::filesystem;
using FileKind = InputFile::Kind;

struct InputFiles {
  std::vector<InputFile> files;
  int ignored = 0;  ///< Files of a folder that are of no known kind.
};

bool has_extension(const fs::path& path, std::string_view list) {
  std::string extension = path.extension().string();
  for (char& letter : extension)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return std::ranges::count(split(list, " "), extension) > 0;
}

std::optional<FileKind> kind_by_extension(const fs::path& path) {
  if (has_extension(path, ".jpg .jpeg .jpe .jfif .png .bmp .tif .tiff .webp .ppm .pgm .pnm .jp2")) {
    return FileKind::kPicture;
  }
  if (has_extension(path,
                    ".mp4 .m4v .mov .avi .mkv .webm .mpg .mpeg .ts .mts .wmv .flv .h264 .264 "
                    ".h265 .hevc .mjpeg .mjpg .y4m .gif")) {
    return FileKind::kVideo;
  }
  if (has_extension(path, ".npy .npz")) return FileKind::kArrays;
  if (has_extension(path, ".bin .raw")) return FileKind::kRaw;
  return std::nullopt;
}

/// A file that the user has named is taken whatever its extension.
FileKind kind_of_named_file(const fs::path& path) {
  if (const std::optional<FileKind> kind = kind_by_extension(path)) return *kind;
  std::string start(6, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  if (start.starts_with("\xFF\xD8") || start.starts_with("\x89PNG")) return FileKind::kPicture;
  return start == "\x93NUMPY" ? FileKind::kArrays : FileKind::kVideo;
}

void add_folder(const fs::path& folder, InputFiles& found, std::set<fs::path>& visited) {
  std::error_code error;
  if (!visited.insert(fs::canonical(folder, error)).second) return;
  std::set<fs::path> entries;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    entries.insert(entry->path());
  }
  if (error) {
    throw Error(fmt::format("cannot list the folder \"{}\": {}", folder.string(), error.message()),
                "Check that you may read it.");
  }
  for (const fs::path& entry : entries) {
    const std::string name = entry.filename().string();
    if (name.starts_with('.') || name == "__MACOSX") continue;
    if (fs::is_directory(entry, error)) {
      add_folder(entry, found, visited);
    } else if (const std::optional<FileKind> kind = kind_by_extension(entry);
               kind && !fs::is_other(entry, error)) {
      found.files.push_back({entry, *kind});
    } else {
      ++found.ignored;
    }
  }
}

/// An entry counts from the list's folder or, failing that, from the current one.
void add_list(const fs::path& list, InputFiles& found) {
  for (std::string line : read_lines(list, "list", kMaxFileBytes)) {
    if (line.empty() || line.starts_with('#')) continue;
    for (const auto& [open, close] :
         {std::pair<std::string, std::string>{"\"", "\""}, {"'", "'"}, {"“", "”"}}) {
      if (line.size() < open.size() + close.size() || !line.starts_with(open) ||
          !line.ends_with(close))
        continue;
      line = line.substr(open.size(), line.size() - open.size() - close.size());
    }
    std::string with_slashes = line;
    std::ranges::replace(with_slashes, '\\', '/');
    const std::array<fs::path, 3> readings = {list.parent_path() / line, line,
                                              list.parent_path() / with_slashes};
    std::error_code unknown;
    const auto* existing = std::ranges::find_if(
        readings, [&](const fs::path& each) { return fs::exists(each, unknown); });
    const fs::path& path = existing == readings.end() ? readings[0] : *existing;
    found.files.push_back({path, kind_of_named_file(path)});
  }
}

InputFiles list_one(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) {
    throw Error(
        fmt::format("cannot read \"{}\": {}", path.string(), error.message()),
        "Check the path. It may name a picture, a video, a .npy or .npz file, or a folder.");
  }
  InputFiles found;
  if (fs::is_directory(status)) {
    std::set<fs::path> visited;
    add_folder(path, found, visited);
  } else if (has_extension(path, ".txt .list .lst")) {
    add_list(path, found);
  } else {
    found.files.push_back({path, kind_of_named_file(path)});
  }
  if (found.files.empty()) {
    throw Error(fmt::format("\"{}\" holds no pictures, videos or tensors", path.string()),
                "They are known by their extensions, such as .jpg, .png, .mp4, .npy and .raw.");
  }
  return found;
}

}  // namespace

std::vector<InputFile> list_input_files(const std::vector<fs::path>& paths, Reporter& reporter) {
  std::vector<InputFile> files;
  for (const fs::path& path : paths) {
    const InputFiles found = list_one(path);
    files.insert(files.end(), found.files.begin(), found.files.end());
    if (found.ignored > 0)
      reporter.inform(
          fmt::format("ignored {} other files in \"{}\"", found.ignored, path.string()));
  }
  return files;
}

}  // namespace npu
