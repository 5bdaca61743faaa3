#include "gst/meta/scaling.h"

#include <gst/video/gstvideofilter.h>

#include "gst/base/upstream.h"

namespace npu::gst {
namespace {

/// Matches the scaler by address, since it hands the metas a pointer to its own GstVideoInfo.
gint compare_scaler(gconstpointer item, gconstpointer input) {
  gpointer element = g_value_get_object(static_cast<const GValue*>(item));
  return GST_IS_VIDEO_FILTER(element) && &GST_VIDEO_FILTER(element)->in_info == input ? 0 : 1;
}

bool adds_borders(const GstVideoMetaTransform& scaling, WeakElement& neighbour) {
  const Ref<GstElement> element(neighbour.get());
  const Ref<GstObject> top = element ? find_top(element.get()) : nullptr;
  if (!GST_IS_BIN(top.get())) return true;
  GstIterator* elements = gst_bin_iterate_recurse(GST_BIN(top.get()));
  GValue found = G_VALUE_INIT;
  gboolean answer = TRUE;
  if (gst_iterator_find_custom(elements, compare_scaler, &found, scaling.in_info) != FALSE) {
    gpointer scaler = g_value_get_object(&found);
    answer = FALSE;
    if (g_object_class_find_property(G_OBJECT_GET_CLASS(scaler), "add-borders") != nullptr)
      g_object_get(scaler, "add-borders", &answer, nullptr);
    g_value_unset(&found);
  }
  gst_iterator_free(elements);
  return answer != FALSE;
}

}  // namespace

Rectangle find_scaled_picture(const GstVideoMetaTransform& scaling, WeakElement& neighbour) {
  const GstVideoInfo& from = *scaling.in_info;
  const GstVideoInfo& to = *scaling.out_info;
  const Rectangle whole{0, 0, to.width, to.height};
  // The picture's shape in the output's pixels.
  gint across = 0;
  gint down = 0;
  if (gst_util_fraction_multiply(from.width, from.height, from.par_n, from.par_d, &across, &down) ==
          FALSE ||
      gst_util_fraction_multiply(across, down, to.par_d, to.par_n, &across, &down) == FALSE ||
      across <= 0)
    return whole;
  Rectangle inside = whole;
  if (const std::int64_t height = std::int64_t{to.width} * down / across; height <= to.height) {
    inside.height = static_cast<int>(height);
  } else {
    inside.width = static_cast<int>(std::int64_t{to.height} * across / down);
  }
  if (inside == whole || !adds_borders(scaling, neighbour)) return whole;
  // The converter starts the picture on a chroma sample.
  inside.x = (to.width - inside.width) / 2 >> to.finfo->w_sub[1] << to.finfo->w_sub[1];
  inside.y = (to.height - inside.height) / 2 >> to.finfo->h_sub[1] << to.finfo->h_sub[1];
  return inside;
}

}  // namespace npu::gst
