#include "gst/meta/shared_meta.h"

namespace npu::gst {

std::optional<Placement> Placement::after(GQuark kind, gpointer data) const {
  if (GST_META_TRANSFORM_IS_COPY(kind)) return *this;
  if (GST_VIDEO_META_TRANSFORM_IS_SCALE(kind)) {
    const auto& scaling = *static_cast<const GstVideoMetaTransform*>(data);
    const Mapping step =
        Mapping::between(to_box({0, 0, scaling.in_info->width, scaling.in_info->height}),
                         to_box(find_scaled_picture(scaling, *origin)));
    return Placement{{0, 0, scaling.out_info->width, scaling.out_info->height},
                     mapping.then(step),
                     origin,
                     loses_edges,
                     step};
  }
#if GST_CHECK_VERSION(1, 28, 0)
  if (GST_VIDEO_META_TRANSFORM_IS_MATRIX(kind)) {
    const auto& change = *static_cast<const GstVideoMetaTransformMatrix*>(data);
    const auto& matrix = change.matrix;
    if (!(matrix[0][0] > 0 && matrix[1][1] > 0 && matrix[0][1] == 0 && matrix[1][0] == 0))
      return std::nullopt;
    const Mapping to_rectangle{1, 1, -1.0 * change.in_rectangle.x, -1.0 * change.in_rectangle.y};
    return Placement{
        {0, 0, change.out_info->width, change.out_info->height},
        mapping.then(to_rectangle)
            .then({matrix[0][0], matrix[1][1], double{matrix[0][2]} + change.out_rectangle.x,
                   double{matrix[1][2]} + change.out_rectangle.y}),
        origin,
        true};
  }
#endif
  return std::nullopt;
}

}  // namespace npu::gst
