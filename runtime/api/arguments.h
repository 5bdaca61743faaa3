// What a C program passes, checked and in the runtime's own terms.
#pragma once

#include <span>

#include "include/gst-npu.h"
#include "runtime/format/model.h"
#include "runtime/preprocess/frame.h"

namespace npu::api {

/// Throws for a null pointer, which `name` stands for.
void require_given(const void* pointer, const char* name);

/// A list that ends with null, or is null itself.
std::vector<std::string> read_words(const char* const* words);

Frame read_frame(const NpuFrame& frame);

/// Checks a tensor of numbers, which `name` stands for in errors.
ArrayView read_array(const NpuTensor& tensor, const std::string& name);

NamedViews read_tensors(std::span<const NpuTensor> tensors, const Model& model);

/// Null stands for the model's own thresholds.
Thresholds read_thresholds(const NpuThresholds* thresholds, const Model& model);

}  // namespace npu::api
