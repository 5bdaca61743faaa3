#include "gst/base/queries.h"

#include <gst/base/gstbasetransform.h>

namespace npu::gst {
namespace {

constexpr const char* kScoreQuery = "npu-least-score";
constexpr const char* kModelQuery = "npu-model-offer";

const GstStructure* find_custom_query(GstQuery* query, const char* name) {
  const GstStructure* asked = gst_query_get_structure(query);
  return asked != nullptr && gst_structure_has_name(asked, name) != FALSE ? asked : nullptr;
}

}  // namespace

WantedScores ask_for_scores(GstElement* element) {
  GstQuery* query = gst_query_new_custom(GST_QUERY_CUSTOM, gst_structure_new_empty(kScoreQuery));
  gst_pad_peer_query(GST_BASE_TRANSFORM_SRC_PAD(element), query);
  const GstStructure* answer = gst_query_get_structure(query);
  WantedScores wanted{std::nullopt, gst_structure_has_field(answer, "default") != FALSE};
  if (double lowest = 0; gst_structure_get_double(answer, "lowest", &lowest) != FALSE)
    wanted.lowest = static_cast<float>(lowest);
  gst_query_unref(query);
  return wanted;
}

void state_score(GstQuery* query, double threshold) {
  const GstStructure* asked = find_custom_query(query, kScoreQuery);
  if (asked == nullptr) return;
  double lowest = 1;
  gst_structure_get_double(asked, "lowest", &lowest);
  gst_structure_set(gst_query_writable_structure(query), threshold < 0 ? "default" : "lowest",
                    G_TYPE_DOUBLE, std::min(lowest, threshold), nullptr);
}

void offer_model(GstElement* element, const Model& model) {
  ModelOffer offer{model};
  GstQuery* query = gst_query_new_custom(
      GST_QUERY_CUSTOM, gst_structure_new(kModelQuery, "offer", G_TYPE_POINTER, &offer, nullptr));
  gst_pad_peer_query(GST_BASE_TRANSFORM_SRC_PAD(element), query);
  gst_query_unref(query);
  if (offer.refusal) throw Error(*offer.refusal);
}

ModelOffer* find_model_offer(GstQuery* query) {
  gpointer offer = nullptr;
  if (const GstStructure* asked = find_custom_query(query, kModelQuery))
    gst_structure_get(asked, "offer", G_TYPE_POINTER, &offer, nullptr);
  return static_cast<ModelOffer*>(offer);
}

}  // namespace npu::gst
