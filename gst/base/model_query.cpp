#include "gst/base/model_query.h"

#include <gst/base/gstbasetransform.h>

namespace npu::gst {
namespace {

constexpr const char* kModelQuery = "npu-model-offer";

}  // namespace

void offer_model(GstElement* element, const Model& model) {
  ModelOffer offer{model};
  GstQuery* query = gst_query_new_custom(
      GST_QUERY_CUSTOM, gst_structure_new(kModelQuery, "offer", G_TYPE_POINTER, &offer, nullptr));
  gst_pad_peer_query(GST_BASE_TRANSFORM_SRC_PAD(element), query);
  gst_query_unref(query);
  if (offer.refusal) throw Error(*offer.refusal);
}

ModelOffer* find_model_offer(GstQuery* query) {
  const GstStructure* asked =
      GST_QUERY_TYPE(query) == GST_QUERY_CUSTOM ? gst_query_get_structure(query) : nullptr;
  gpointer offer = nullptr;
  if (asked != nullptr && gst_structure_has_name(asked, kModelQuery) != FALSE)
    gst_structure_get(asked, "offer", G_TYPE_POINTER, &offer, nullptr);
  return static_cast<ModelOffer*>(offer);
}

}  // namespace npu::gst
