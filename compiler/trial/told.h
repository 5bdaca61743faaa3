// What a model itself says of its preprocessing.
#pragma once

#include <string>

#include "compiler/head/picture.h"
#include "compiler/support/workers.h"

namespace npu {

struct Told {
  PictureOptions options{};
  std::string source{};  ///< Where the mean and the deviation are from, as "the metadata".
};

/// The user's options, then the metadata, then what the graph does to its own input.
Told gather_told(const Graph& graph, const Preprocessing& input, const PictureOptions& given,
                 const Workers& workers);

}  // namespace npu
