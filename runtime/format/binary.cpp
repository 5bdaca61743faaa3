#include "runtime/format/binary.h"

#include <zlib.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstring>

#include "runtime/format/validate.h"
#include "runtime/support/aligned_bytes.h"
#include "runtime/support/error.h"
#include "runtime/support/files.h"

namespace npu {
namespace {

static_assert(std::endian::native == std::endian::little, "integers are copied as they are stored");

constexpr std::string_view kMagic = "\x89NPU\r\n\x1A\n";
constexpr const char* kCopyAgain = "Copy it again from where it was compiled, or compile it again.";

/// The same in every format version, so that any runtime can tell a newer file from a damaged one.
struct Header {
  std::array<char, 8> magic;
  std::uint32_t checksum;  ///< Of every byte after it.
  std::uint32_t format_version;
  std::uint64_t file_size;
  std::uint64_t description_size;
};
static_assert(sizeof(Header) == 32);

std::uint32_t checksum(std::string_view file) {
  file.remove_prefix(offsetof(Header, format_version));
  return crc32_z(0, reinterpret_cast<const Bytef*>(file.data()), file.size());
}

std::size_t data_offset(std::size_t description_size) {
  return round_up<std::size_t>(sizeof(Header) + description_size, kCacheLine);
}

Error bad_binary(const std::string& cause, const std::string& advice = kCopyAgain) {
  return {cause, advice, Error::Kind::kBadContent};
}

Header read_header(std::string_view bytes, std::string_view name) {
  if (bytes.size() > kMaxFileBytes)
    throw bad_binary(fmt::format("the binary \"{}\" is larger than 2 GiB", name));
  if (bytes.empty()) throw bad_binary(fmt::format("the binary \"{}\" is empty", name));
  if (looks_like_onnx(bytes)) {
    throw bad_binary(
        fmt::format("\"{}\" is an ONNX model, not a compiled binary", name),
        fmt::format("Compile it first: npu compile \"{}\" --calib PICTURES -o model.npu", name));
  }
  if (!has_binary_magic(bytes) && !kMagic.starts_with(bytes)) {
    throw bad_binary(fmt::format("\"{}\" is not a .npu binary, or its start is damaged", name),
                     "Give a file that `npu compile` wrote.");
  }
  Header header{};
  if (bytes.size() < sizeof header) {
    throw bad_binary(
        fmt::format("the binary \"{}\" is cut off after {} bytes", name, bytes.size()));
  }
  std::memcpy(&header, bytes.data(), sizeof header);
  if (bytes.size() < header.file_size) {
    throw bad_binary(
        fmt::format("the binary \"{}\" is cut off or damaged: it has {} of its {} bytes", name,
                    bytes.size(), header.file_size));
  }
  if (bytes.size() != header.file_size || checksum(bytes) != header.checksum) {
    throw bad_binary(
        fmt::format("the binary \"{}\" is damaged: its checksum does not match", name));
  }
  if (header.format_version > kFormatVersion) {
    throw bad_binary(
        fmt::format("the binary \"{}\" has format version {}, but gst-npu {} reads up to "
                    "version {}",
                    name, header.format_version, version(), kFormatVersion),
        "Update gst-npu here, or compile the model with this version.");
  }
  return header;
}

}  // namespace

const char* version() {
  return NPU_VERSION;
}

bool looks_like_onnx(std::string_view bytes) {
  return bytes.size() > 2 && bytes[0] == 0x08 && bytes[1] > 0 && bytes[1] < 0x20;
}

bool has_binary_magic(std::string_view bytes) {
  return bytes.starts_with(kMagic);
}

std::string serialize_binary(const Model& model) {
  const Sections sections = write_sections(model);
  std::string file = std::string(sizeof(Header), '\0') + sections.description;
  file.resize(data_offset(sections.description.size()));
  file += sections.data;
  if (file.size() > kMaxFileBytes) {
    throw Error("the binary would be larger than 2 GiB",
                "Compile a smaller model, or a part of this one with --end-nodes.");
  }

  Header header{{}, 0, sections.version, file.size(), sections.description.size()};
  kMagic.copy(header.magic.data(), header.magic.size());
  std::memcpy(file.data(), &header, sizeof header);
  header.checksum = checksum(file);
  std::memcpy(file.data(), &header, sizeof header);
  return file;
}

Model parse_binary(std::string_view bytes, std::string_view name) {
  const Header header = read_header(bytes, name);
  try {
    if (header.format_version == 0 || header.description_size > bytes.size() ||
        data_offset(header.description_size) > bytes.size()) {
      throw InvalidModel("its header does not fit it");
    }
    Model model = read_sections(bytes.substr(sizeof header, header.description_size),
                                bytes.substr(data_offset(header.description_size)));
    model.format_version = static_cast<int>(header.format_version);
    validate(model);
    return model;
  } catch (const InvalidModel& error) {
    throw bad_binary(fmt::format("the binary \"{}\" is invalid: {}", name, error.what()));
  }
}

std::shared_ptr<const Model> load_binary(const std::filesystem::path& path) {
  return std::make_shared<const Model>(parse_binary(read_file(path, "model"), path.string()));
}

}  // namespace npu
