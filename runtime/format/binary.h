// The .npu file: see docs/format.md.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "runtime/format/model.h"

namespace npu {

/// The newest format that this runtime reads.
inline constexpr int kFormatVersion = 2;

/// The version of gst-npu.
const char* version();

std::string serialize_binary(const Model& model);

/// Checks and validates the whole binary. `name` stands for it in errors.
Model parse_binary(std::string_view bytes, std::string_view name);

std::shared_ptr<const Model> load_binary(const std::filesystem::path& path);

bool has_binary_magic(std::string_view bytes);
/// An ONNX file starts with protobuf's field 1, a small IR version.
bool looks_like_onnx(std::string_view bytes);

struct Sections {
  std::string description;  ///< A serialized proto::Model.
  std::string data;         ///< The blobs that it points into.
  std::uint32_t version;    ///< The lowest format that has all that they use.
};

Sections write_sections(const Model& model);

/// Throws InvalidModel. The result is complete, but has yet to be validated.
Model read_sections(std::string_view description, std::string_view data);

}  // namespace npu
