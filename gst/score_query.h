// Tells an element which scores those downstream of it want, so that it can spare the other boxes.
#pragma once

#include <gst/gst.h>

#include <algorithm>
#include <optional>

namespace npu::gst {

struct WantedScores {
  std::optional<float> lowest;  ///< Of the thresholds that were stated.
  bool has_default = false;     ///< Whether any takes the model's own.

  [[nodiscard]] bool has_listener() const { return lowest || has_default; }
  /// 0 where nothing has answered, since anything may then read the tensors.
  [[nodiscard]] float least(float suggested) const {
    return has_default ? std::min(lowest.value_or(1), suggested) : lowest.value_or(0);
  }
};

/// Asks every branch downstream.
WantedScores ask_for_scores(GstElement* element);

/// Does nothing to a query of another kind. A negative threshold stands for the model's own.
void state_score(GstQuery* query, double threshold);

}  // namespace npu::gst
