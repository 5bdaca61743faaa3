#pragma once

#include <optional>
#include <vector>

#include "runtime/devices/cuda/plan/launch.h"
#include "runtime/format/model.h"

namespace npu::cuda {

/// The tensors that are copied for one segment.
struct Traffic {
  std::vector<int> uploads;
  std::vector<int> downloads;
  /// Tensors that hold only the head's boxes and scores. Downloaded unless the GPU decodes.
  std::vector<int> undecoded;
};

/// All that a GPU needs to run a model. Making a plan takes no GPU, and it suits any GPU.
struct Plan {
  std::vector<std::uint8_t> constants;
  std::vector<Place> places;
  std::int64_t frame_bytes = 0;
  std::vector<std::vector<Step>> layers;
  std::vector<Traffic> segments;
  std::optional<Launch> preprocessing;
  std::optional<Launch> decoding;  ///< It follows the last segment.
};

Plan make_plan(const Model& model);

}  // namespace npu::cuda
