// A meta that shares a C++ object between the copies of a buffer, and keeps track of where the
// object's pixels have gone.
#pragma once

#include <gst/video/video.h>

#include <array>
#include <memory>
#include <string>

#include "gst/meta/scaling.h"
#include "runtime/detections/annotation.h"

namespace npu::gst {

struct Placement {
  /// The buffer's area that the pixels refer to. A crop that only adds its meta does not alter it.
  Rectangle picture;
  Mapping mapping{};                      ///< From the object's pixels to that picture's.
  std::shared_ptr<WeakElement> origin{};  ///< The element that attached the meta.
  /// Since 1.28, cropping and scaling drop the regions of interest that reach the picture's edge.
  bool loses_edges = false;
  Mapping last_step{};  ///< The scaler's mapping, if a scaler was the last to move the pixels.

  /// From the pixels of `picture` to those of what is visible now.
  [[nodiscard]] Mapping shift_to(const Rectangle& visible) const {
    return {1, 1, 1.0 * picture.x - visible.x, 1.0 * picture.y - visible.y};
  }
  [[nodiscard]] Mapping to(const Rectangle& visible) const {
    return mapping.then(shift_to(visible));
  }

  /// The placement after a copy, scale or crop of the buffer. Empty after a rotation or a flip.
  [[nodiscard]] std::optional<Placement> after(GQuark kind, gpointer data) const;
};

template <typename Payload>
struct SharedMeta {
  GstMeta base;
  std::shared_ptr<const Payload> payload;
  Placement placement;

  /// Replaces any meta of this type. The new one comes after all the buffer's other metas.
  static void attach(GstBuffer* buffer, std::shared_ptr<const Payload> shared, Placement where) {
    if (SharedMeta* earlier = find(buffer)) gst_buffer_remove_meta(buffer, &earlier->base);
    SharedMeta* meta = from(gst_buffer_add_meta(buffer, info(), nullptr));
    meta->payload = std::move(shared);
    meta->placement = std::move(where);
  }

  static SharedMeta* find(GstBuffer* buffer) {
    return from(gst_buffer_get_meta(buffer, info()->api));
  }

 private:
  static const GstMetaInfo* info() {
    static const GstMetaInfo* const kInfo = [] {
      std::array<const gchar*, 4> tags = {GST_META_TAG_VIDEO_STR,
                                          GST_META_TAG_VIDEO_ORIENTATION_STR,
                                          GST_META_TAG_VIDEO_SIZE_STR, nullptr};
      const GType api =
          gst_meta_api_type_register((std::string(Payload::kName) + "API").c_str(), tags.data());
      return gst_meta_register(api, Payload::kName, sizeof(SharedMeta), construct, destroy, copy);
    }();
    return kInfo;
  }

  static SharedMeta* from(GstMeta* meta) { return reinterpret_cast<SharedMeta*>(meta); }

  static gboolean construct(GstMeta* meta, gpointer /*parameters*/, GstBuffer* /*buffer*/) {
    std::construct_at(&from(meta)->payload);
    std::construct_at(&from(meta)->placement);
    return TRUE;
  }

  static void destroy(GstMeta* meta, GstBuffer* /*buffer*/) {
    std::destroy_at(&from(meta)->payload);
    std::destroy_at(&from(meta)->placement);
  }

  static gboolean copy(GstBuffer* target, GstMeta* meta, GstBuffer* source, GQuark kind,
                       gpointer data) {
    const std::optional<Placement> where = from(meta)->placement.after(kind, data);
    if (where) attach(target, from(meta)->payload, *where);
    if constexpr (requires { &Payload::follow_scaling; }) {
      if (where && GST_VIDEO_META_TRANSFORM_IS_SCALE(kind))
        Payload::follow_scaling(source, target, where->last_step);
    }
    return static_cast<gboolean>(where.has_value());
  }
};

}  // namespace npu::gst
