// The query by which npuinfer, before it swaps its model, lets downstream elements refuse it.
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

/// Offers the model to every branch downstream. Throws the error of an element that refuses it.
void offer_model(GstElement* element, const Model& model);

/// The offer that a query carries. Null for a query of another kind.
ModelOffer* find_model_offer(GstQuery* query);

}  // namespace npu::gst
