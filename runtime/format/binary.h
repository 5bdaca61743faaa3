// The .npu file: see docs/format.md.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "runtime/format/model.h"

namespace npu {

/// The newest format that this runtime reads.
inline constexpr int kFormatVersion = 1;
/// The lowest format that has all that a model uses. It is written, so that old runtimes read it.
inline constexpr int kNeededVersion = 1;

/// The version of gst-npu.
const char* version();

std::string serialize_binary(const Model& model);

/// Checks and validates the whole binary. `name` stands for it in errors.
Model parse_binary(std::string_view bytes, std::string_view name);

std::shared_ptr<const Model> load_binary(const std::filesystem::path& path);

bool has_binary_magic(std::string_view bytes);

}  // namespace npu
