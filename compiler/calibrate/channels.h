// A float value, by the channels of the tensor that holds it.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "runtime/format/array.h"
#include "runtime/format/tensor.h"

namespace npu {

/// How many elements in a row of the tensor's value belong to one channel. 0 where the channels
/// are no axis of the value.
std::int64_t channel_run(const Tensor& tensor);

/// apply_gains() turns an ONNX value into what an equalized tensor holds; remove_gains() undoes it.
void apply_gains(const Tensor& tensor, Array& value);
void remove_gains(const Tensor& tensor, Array& value);

struct ChannelStatistics {
  /// The extremes of 0 and the finite values.
  float low = 0;
  float high = 0;
  float power = 0;  ///< The mean square.

  [[nodiscard]] float size() const { return std::max(-low, high); }
};

/// The values go through the channels in turn, `run` of them at a time.
std::vector<ChannelStatistics> measure_channels(std::span<const float> values,
                                                std::int64_t channels, std::int64_t run);

}  // namespace npu
