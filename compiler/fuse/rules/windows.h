// The attributes that convolutions and pools share.
#pragma once

#include <array>

#include "compiler/fuse/builder.h"

namespace npu {

/// Batch × channels × sizes as batch × height × width × channels. One spatial axis is the width.
Shape as_picture(const Shape& shape);

/// A list with a number for each spatial axis, as one for the rows and one for the columns.
std::array<int, 2> for_both_axes(const Shape& values, int fallback);

/// The rows' and the columns' window, with just the padding that gives the output's size. `input`
/// and `output` are from as_picture(), and `added` is padding before the rows and the columns.
std::array<Window, 2> read_windows(const Node& node, const Shape& kernel, const Shape& input,
                                   const Shape& output, std::array<int, 2> added = {});

void require_supported(const Window& window);

}  // namespace npu
