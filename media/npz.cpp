#include <utf8.h>
#include <zip.h>

#include <algorithm>
#include <list>
#include <memory>

#include "media/numpy.h"
#include "media/own_files.h"
#include "runtime/support/error.h"
#include "runtime/support/files.h"
#include "runtime/support/rounding.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

std::string serialize_npy(const Array& array) {
  std::string data(array.bytes.begin(), array.bytes.end());
  std::size_t size = traits(array.type).size;
  if (array.type == ElementType::kString) {
    size = 1;
    for (const std::string& text : array.strings)
      size = std::max(size, utf8::utf8to32(valid_utf8(text)).size());
    for (const std::string& text : array.strings) {
      std::u32string letters = utf8::utf8to32(valid_utf8(text));
      letters.resize(size);
      data.append(reinterpret_cast<const char*>(letters.data()), 4 * size);
    }
  }
  std::string sizes;
  for (const std::int64_t side : array.shape) sizes += fmt::format("{},", side);
  std::string header = fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({}), }}",
                                   traits(array.type).kind, size, sizes);
  constexpr std::size_t kStart = 10;
  header.resize(round_up<std::size_t>(kStart + header.size() + 1, 64) - kStart, ' ');
  header.back() = '\n';
  return std::string("\x93NUMPY\x01") + '\0' + static_cast<char>(header.size() % 256) +
         static_cast<char>(header.size() / 256) + header + data;
}

}  // namespace

std::map<std::string, ArrayReader> open_archive(const std::filesystem::path& path) {
  const auto damaged = [&] {
    return Error(
        fmt::format("\"{}\" is not a .npz archive, or is cut off or damaged", path.string()),
        "Save it again with numpy.savez.");
  };
  zip_t* opened = zip_open(path.c_str(), ZIP_RDONLY, nullptr);
  if (opened == nullptr) throw damaged();
  const std::shared_ptr<zip_t> archive(opened, zip_discard);
  std::map<std::string, ArrayReader> readers;
  for (zip_int64_t i = 0; i < zip_get_num_entries(opened, 0); ++i) {
    const char* stored = zip_get_name(opened, i, 0);
    std::string name = stored == nullptr ? "" : stored;
    if (!name.ends_with(".npy")) continue;
    name.resize(name.size() - 4);
    zip_file_t* entry = zip_fopen_index(opened, i, 0);
    if (entry == nullptr) throw damaged();
    const std::shared_ptr<zip_file_t> file(entry,
                                           [archive](zip_file_t* each) { zip_fclose(each); });
    const auto source = [file](std::uint8_t* buffer, std::size_t size) {
      return zip_fread(file.get(), buffer, size) == static_cast<zip_int64_t>(size);
    };
    readers.emplace(name, ArrayReader(source, path.string() + ": " + name));
  }
  return readers;
}

void write_npz(const std::filesystem::path& path, const NamedArrays& arrays) {
  const auto expect = [&](bool condition) {
    if (condition) return;
    throw Error(fmt::format("cannot pack \"{}\"", path.string()),
                "Free some memory, and try again.");
  };
  const std::unique_ptr<zip_source_t, void (*)(zip_source_t*)> buffer(
      zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
  zip_t* archive = zip_open_from_source(buffer.get(), ZIP_TRUNCATE, nullptr);
  expect(archive != nullptr);
  zip_source_keep(buffer.get());
  std::list<std::string> entries;  // The archive reads them when it closes.
  for (const auto& [name, array] : arrays) {
    const std::string& bytes = entries.emplace_back(serialize_npy(array));
    const zip_int64_t index =
        zip_file_add(archive, (name + ".npy").c_str(),
                     zip_source_buffer(archive, bytes.data(), bytes.size(), 0), ZIP_FL_ENC_UTF_8);
    expect(index >= 0);
    zip_set_file_compression(archive, index, ZIP_CM_STORE, 0);
    // 1 January 1980, so that the same tensors give the same file.
    zip_file_set_dostime(archive, index, 0, 0x21, 0);
  }
  zip_set_archive_comment(archive, kOwnFileMark.data(), kOwnFileMark.size());
  zip_stat_t status;
  expect(zip_close(archive) == 0 && zip_source_stat(buffer.get(), &status) == 0 &&
         zip_source_open(buffer.get()) == 0);
  std::string bytes(status.size, '\0');
  expect(zip_source_read(buffer.get(), bytes.data(), bytes.size()) == std::ssize(bytes));
  write_file(path, bytes);
}

}  // namespace npu
