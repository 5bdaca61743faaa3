// The attributes that convolutions and pools share.
#pragma once

#include <array>

#include "compiler/fuse/builder.h"

namespace npu {

/// Converts an NCHW or NCW shape to NHWC. A single spatial axis is the width.
Shape as_nhwc(const Shape& shape);

/// Splits an attribute with a number for each spatial axis into the rows' and the columns'.
std::array<int, 2> for_both_axes(const Shape& values, int fallback);

/// The windows of the rows and the columns, with just the padding that gives the output's size.
/// `input` and `output` are from as_nhwc(), and `added` is extra padding before each axis.
std::array<Window, 2> read_windows(const Node& node, const Shape& kernel, const Shape& input,
                                   const Shape& output, std::array<int, 2> added = {});

/// One spatial axis of a ConvTranspose, as an ordinary convolution that computes `stride` outputs,
/// its phases, for each of its cells.
class TransposedAxis {
 public:
  /// `axis` is 0 for the rows and 1 for the columns.
  TransposedAxis(const Node& node, int axis, std::int64_t kernel, std::int64_t input,
                 std::int64_t output);

  /// The index into the original kernel that a tap of a phase stands for, or −1 for none.
  [[nodiscard]] std::int64_t kernel_index(std::int64_t phase, std::int64_t tap) const;

  std::int64_t stride;
  Window window;
  std::int64_t cells = 0;
  std::int64_t skipped = 0;  ///< The phases before the first output.

 private:
  std::int64_t kernel_;
  std::int64_t dilation_;
};

}  // namespace npu
