#include "gst/export/qos_blocker.h"

#include <gst/base/gstbasetransform.h>

#include <algorithm>

#include "gst/base/filter.h"

namespace npu::gst {
namespace {

using SharedFlag = std::shared_ptr<std::atomic<bool>>;

GstPadProbeReturn filter_qos(GstPad* /*pad*/, GstPadProbeInfo* probe, gpointer lets_pass) {
  return GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(probe)) == GST_EVENT_QOS &&
                 !**static_cast<SharedFlag*>(lets_pass)
             ? GST_PAD_PROBE_DROP
             : GST_PAD_PROBE_OK;
}

}  // namespace

QosBlocker::QosBlocker(GstElement* element) : pads_(list_upstream(element)) {
  for (const UpstreamPad& each : pads_) {
    probes_.push_back(gst_pad_add_probe(
        each.pad.get(), GST_PAD_PROBE_TYPE_EVENT_UPSTREAM, filter_qos, new SharedFlag(lets_pass_),
        [](gpointer flag) { delete static_cast<SharedFlag*>(flag); }));
  }
}

QosBlocker::~QosBlocker() {
  for (std::size_t i = 0; i < pads_.size(); ++i)
    gst_pad_remove_probe(pads_[i].pad.get(), probes_[i]);
}

void QosBlocker::update() {
  *lets_pass_ = std::ranges::any_of(pads_, [](const UpstreamPad& each) {
    return is_kind(each.element.get(), kInfer) &&
           gst_base_transform_is_qos_enabled(GST_BASE_TRANSFORM(each.element.get())) != FALSE;
  });
}

}  // namespace npu::gst
