#pragma once

#include "compiler/fuse/builder.h"

namespace npu {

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
