// A float value, by the channels of the tensor that holds it.
#pragma once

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
  float low = 0;
  float high = 0;
  double power = 0;  ///< The mean square.
};

/// The tensor must have a channel_run().
std::vector<ChannelStatistics> measure_channels(const Tensor& tensor, const Array& value);

}  // namespace npu
