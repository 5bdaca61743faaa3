// What a C program passes, checked and in the runtime's own terms.
#pragma once

#include <span>

#include "runtime/api/include/gst-npu.h"
#include "runtime/format/model.h"
#include "runtime/preprocess/frame.h"

namespace npu::api {

/// Throws for a null pointer, which `name` stands for.
void require_given(const void* pointer, const char* name);

Frame read_frame(const NpuFrame& frame);

NamedViews read_tensors(std::span<const NpuTensor> tensors, const Model& model);

/// The model's own for null.
Thresholds read_thresholds(const NpuThresholds* thresholds, const Model& model);

}  // namespace npu::api
