// What npuinfer attaches to every frame, for npunms.
#pragma once

#include <atomic>
#include <vector>

#include "gst/meta/shared_meta.h"
#include "runtime/heads/results.h"

namespace npu::gst {

struct Inference {
  static constexpr const char* kName = "GstNpuInferenceMeta";

  /// One run of the model: on the whole picture, on a tile, or on a box.
  struct Part {
    Rectangle area;  ///< In stored pixels. The results are in those of its upright picture.
    std::optional<Annotation> box{};
    std::int64_t object_id = 0;  ///< The box's object, as IouTracker numbers it.
    int parent_id = -1;          ///< That object's box on the frame that carries the result.
    std::shared_ptr<const Results> results{};
  };

  bool is_on_boxes = false;
  Rectangle picture{};
  std::vector<Part> parts{};  ///< Empty for a frame that gets no fresh result.
  bool is_late = false;       ///< Whether the results are those of an earlier frame.
  std::optional<std::uint64_t> pts{};
  Display display{};
  /// An npunms that npuinfer's query cannot reach, as one behind appsrc, lowers this to its score.
  std::shared_ptr<std::atomic<float>> least_wanted_score{};
  /// The one that is running, also on a frame without a result. Null while it is searched for.
  std::shared_ptr<const Model> model{};
  /// For a second model: whether the first has just found no box for it.
  bool is_idle = false;
};

using InferenceMeta = SharedMeta<Inference>;

}  // namespace npu::gst
