// Frigate sends a picture as the tensor that its own configuration describes.
#pragma once

#include "media/image.h"
#include "runtime/support/json.h"

namespace npu::cli {

inline constexpr int kLargestServedSide = 4096;

/// The pixels of a tensor whose `header` has its shape and dtype, in the tensor's own order of
/// colours. Floats are from 0 to 1 or to 255; `prefers_bytes` decides where they could be either.
Image read_frigate_tensor(const Json& header, std::string_view bytes, bool prefers_bytes);

}  // namespace npu::cli
