// What npuinfer asks the elements downstream: which scores they want, and whether a new model
// suits.
#pragma once

#include <gst/gst.h>
#include <algorithm>
#include <optional>

#include "runtime/format/model.h"
#include "runtime/support/error.h"

namespace npu::gst {

struct WantedScores {
  std::optional<float> lowest;  ///< The lowest explicit threshold downstream.
  bool has_default = false;     ///< Whether any element uses the model's own threshold.

  [[nodiscard]] bool has_listener() const { return lowest || has_default; }
  /// The lowest score wanted. 0 where no element answered, since any may then read the tensors.
  [[nodiscard]] float least(float suggested) const {
    return has_default ? std::min(lowest.value_or(1), suggested) : lowest.value_or(0);
  }
};

/// Sends the score query to every branch downstream.
WantedScores ask_for_scores(GstElement* element);

/// Adds a threshold, negative for the model's own, to a score query. Ignores other queries.
void state_score(GstQuery* query, double threshold);

struct ModelOffer {
  const Model& model;
  std::optional<Error> refusal{};
};

/// Offers the model to every branch downstream. Throws the error of an element that refuses it.
void offer_model(GstElement* element, const Model& model);

/// The offer that a query carries. Null for a query of another kind.
ModelOffer* find_model_offer(GstQuery* query);

}  // namespace npu::gst
