#include "gst/meta/analytics.h"

#ifdef NPU_HAS_ANALYTICS
#define GST_USE_UNSTABLE_API
#include <gst/analytics/analytics.h>
#endif

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "runtime/heads/detector.h"
#include "runtime/heads/outputs.h"
#include "runtime/support/text.h"

namespace npu::gst {

#ifdef NPU_HAS_ANALYTICS

void add_analytics(GstBuffer* buffer, const std::vector<Annotation>& boxes,
                   AnalyticsEntries& entries) {
  GstAnalyticsRelationMeta* meta = gst_buffer_get_analytics_relation_meta(buffer);
  if (meta == nullptr) {
    meta = gst_buffer_add_analytics_relation_meta(buffer);
    entries.clear();
  }
  const auto quark = [](const std::string& text) {
    return g_quark_from_string(valid_utf8(text).c_str());
  };
  for (const Annotation& annotation : boxes) {
    GstAnalyticsMtd added{};
    const auto relate = [&](guint from, GstAnalyticsRelTypes relation) {
      gst_analytics_relation_meta_set_relation(meta, relation, from, added.id);
    };
    if (!entries.contains(annotation.id)) {
      const Box& box = annotation.detection.box;
      const auto left = static_cast<gint>(box.left);
      const auto top = static_cast<gint>(box.top);
      gst_analytics_relation_meta_add_od_mtd(
          meta, quark(annotation.label), left, top, static_cast<gint>(std::ceil(box.right)) - left,
          static_cast<gint>(std::ceil(box.bottom)) - top, annotation.detection.score, &added);
      entries[annotation.id] = {added.id};
      if (entries.contains(annotation.parent_id))
        relate(entries[annotation.parent_id].id, GST_ANALYTICS_REL_TYPE_CONTAIN);
    }
    AnalyticsEntry& entry = entries[annotation.id];
    if (annotation.track && !std::exchange(entry.has_track, true)) {
      gst_analytics_relation_meta_add_tracking_mtd(meta, *annotation.track, GST_BUFFER_PTS(buffer),
                                                   &added);
      relate(entry.id, GST_ANALYTICS_REL_TYPE_RELATE_TO);
    }
    for (; entry.attributes < annotation.attributes.size(); ++entry.attributes) {
      const Attribute& attribute = annotation.attributes[entry.attributes];
      gst_analytics_relation_meta_add_one_cls_mtd(meta, attribute.score, quark(attribute.label),
                                                  &added);
      relate(entry.id, GST_ANALYTICS_REL_TYPE_RELATE_TO);
    }
  }
}

#else

void add_analytics(GstBuffer* /*buffer*/, const std::vector<Annotation>& /*boxes*/,
                   AnalyticsEntries& /*entries*/) {}

#endif

#if defined(NPU_HAS_ANALYTICS) && GST_CHECK_VERSION(1, 26, 0)

namespace {

constexpr const char* kYoloTensor = "yolo-v8-out";

bool is_plain_yolov8(const Model& model) {
  const CellHead* head = model.cell_head();
  return head != nullptr && head->puts_cells_last() && head->count_extras() == 0 &&
         head->form == CellHead::Form::kDecoded && !model.output_graph &&
         model.outputs.size() == 1 && model.outputs[0].port.shape == head->output_shape();
}

/// Maps YOLOv8's boxes, the first four rows (centre and size), to the frame's stored pixels.
void move_boxes(Array& cells, const Fit& fit, const UprightMapping& frame) {
  const Mapping to_upright = to_source(fit).then(Mapping::between(
      to_box({0, 0, fit.source_width, fit.source_height}), to_box(frame.upright())));
  for (std::int64_t i = 0, count = cells.shape[2]; i < count; ++i) {
    const auto side = [&](std::int64_t row, double sign) {
      return static_cast<float>(cells.get(row * count + i) +
                                sign * cells.get((row + 2) * count + i) / 2);
    };
    const Box box = frame.to_stored(to_upright({side(0, -1), side(1, -1), side(0, 1), side(1, 1)}));
    cells.set(i, (box.left + box.right) / 2);
    cells.set(count + i, (box.top + box.bottom) / 2);
    cells.set(2 * count + i, box.width());
    cells.set(3 * count + i, box.height());
  }
}

}  // namespace

void add_tensors(GstBuffer* buffer, const Results& results, const UprightMapping& frame) {
  const bool is_yolo = is_plain_yolov8(*results.model());
  const NamedArrays outputs = model_outputs(results);
  GstTensor** tensors = g_new(GstTensor*, outputs.size());
  guint count = 0;
  for (const auto& [name, output] : outputs) {
    if (output.type == ElementType::kString || output.size() == 0 || output.shape.empty()) continue;
    Array array = output.converted(ElementType::kFloat32);
    if (is_yolo) move_boxes(array, results.fit, frame);
    std::vector<gsize> sizes(array.shape.begin(), array.shape.end());
    // The stock decoder calls the order of ONNX's 1 × values × cells column-major.
    tensors[count++] = gst_tensor_new_simple(
        g_quark_from_string(is_yolo ? kYoloTensor : name.c_str()), GST_TENSOR_DATA_TYPE_FLOAT32,
        gst_buffer_new_memdup(array.bytes.data(), array.bytes.size()),
        is_yolo ? GST_TENSOR_DIM_ORDER_COL_MAJOR : GST_TENSOR_DIM_ORDER_ROW_MAJOR, sizes.size(),
        sizes.data());
  }
  gst_tensor_meta_set(gst_buffer_add_tensor_meta(buffer), count, tensors);
}

void announce_tensors(const Model& model, GstStructure* caps) {
  gst_structure_remove_field(caps, "tensors");
  if (!is_plain_yolov8(model)) return;
  const Shape& shape = model.outputs[0].port.shape;
  GstStructure* groups = gst_structure_from_string(
      fmt::format(
          "tensorgroups,{0}=(/set){{(GstCaps)[tensor/strided,tensor-id=(string){0},dims=<(int)1,"
          "(int){1},(int){2}>,dims-order=(string)col-major,type=(string)float32]}}",
          kYoloTensor, shape[1], shape[2])
          .c_str(),
      nullptr);
  if (groups == nullptr) return;  // GStreamer parses sets only since 1.28.
  gst_structure_set(caps, "tensors", GST_TYPE_STRUCTURE, groups, nullptr);
  gst_structure_free(groups);
}

#else

void add_tensors(GstBuffer* /*buffer*/, const Results& /*results*/,
                 const UprightMapping& /*frame*/) {}

void announce_tensors(const Model& /*model*/, GstStructure* /*caps*/) {}

#endif

}  // namespace npu::gst
