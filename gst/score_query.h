// How npuinfer learns the lowest score that is asked for, and so which boxes it may leave out.
#pragma once

#include <gst/gst.h>

#include <optional>

namespace npu::gst {

/// The lowest threshold of the npunms elements downstream, or 0 if none is reached. `suggested` is
/// the model's own.
float ask_for_least_score(GstElement* element, float suggested);

/// Adds a threshold, or the wish for the model's own, if the query is that question. It must then
/// go on unanswered, since a tee stops at the first branch that answers.
void state_least_score(GstQuery* query, std::optional<float> threshold);

}  // namespace npu::gst
