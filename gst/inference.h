// What npuinfer attaches to every frame, for npunms.
#pragma once

#include <vector>

#include "gst/shared_meta.h"
#include "runtime/heads/results.h"

namespace npu::gst {

struct Inference {
  static constexpr const char* kName = "GstNpuInferenceMeta";

  /// One run of the model: on the whole picture, on a tile, or on a box.
  struct Part {
    Rectangle area;
    std::optional<Annotation> box{};
    std::shared_ptr<const Results> results{};
  };

  bool is_on_boxes = false;
  Rectangle picture{};
  std::vector<Part> parts{};  ///< Empty for a frame that gets no fresh result.
  bool is_late = false;       ///< Whether it was made for an earlier frame.
  std::optional<std::uint64_t> pts{};
};

using InferenceMeta = SharedMeta<Inference>;

}  // namespace npu::gst
