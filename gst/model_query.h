// Before npuinfer swaps its model, it asks those downstream of it whether they can use the new one.
#pragma once

#include <gst/gst.h>

#include <optional>

#include "runtime/format/model.h"
#include "runtime/support/error.h"

namespace npu::gst {

struct ModelOffer {
  const Model& model;
  std::optional<Error> refusal{};
};

/// Asks every branch downstream, and throws a refusal.
void offer_model(GstElement* element, const Model& model);

/// Null for a query of another kind.
ModelOffer* find_model_offer(GstQuery* query);

}  // namespace npu::gst
