// Serializes a Model into the two sections of a binary, and reads it back.
#pragma once

#include <string>
#include <string_view>

#include "runtime/format/model.h"

namespace npu {

struct Sections {
  std::string description;  ///< A serialized proto::Model.
  std::string data;         ///< The blobs that it points into.
};

Sections write_sections(const Model& model);

/// Throws InvalidModel. The result is complete, but has yet to be validated.
Model read_sections(std::string_view description, std::string_view data);

}  // namespace npu
