#include "gst/score_query.h"

#include <gst/base/gstbasetransform.h>

#include <algorithm>

namespace npu::gst {
namespace {

constexpr const char* kScoreQuery = "npu-least-score";

}  // namespace

float ask_for_least_score(GstElement* element, float suggested) {
  GstQuery* query = gst_query_new_custom(
      GST_QUERY_CUSTOM,
      gst_structure_new(kScoreQuery, "suggested", G_TYPE_DOUBLE, double{suggested}, nullptr));
  gst_pad_peer_query(GST_BASE_TRANSFORM_SRC_PAD(element), query);
  double least = 0;
  gst_structure_get_double(gst_query_get_structure(query), "least", &least);
  gst_query_unref(query);
  return static_cast<float>(least);
}

void state_least_score(GstQuery* query, std::optional<float> threshold) {
  const GstStructure* asked =
      GST_QUERY_TYPE(query) == GST_QUERY_CUSTOM ? gst_query_get_structure(query) : nullptr;
  if (asked == nullptr || gst_structure_has_name(asked, kScoreQuery) == FALSE) return;
  double suggested = 0;
  double least = 1;
  gst_structure_get_double(asked, "suggested", &suggested);
  gst_structure_get_double(asked, "least", &least);
  gst_structure_set(gst_query_writable_structure(query), "least", G_TYPE_DOUBLE,
                    std::min(least, threshold ? double{*threshold} : suggested), nullptr);
}

}  // namespace npu::gst
