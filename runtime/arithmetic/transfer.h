// Quantization and dequantization between the ONNX model's arrays and the device's tensors.
#pragma once

#include "runtime/arithmetic/memory.h"

namespace npu {

/// Quantizes the array into the upload's tensor. Throws where it does not fit.
void upload(const ArrayView& array, const Upload& target, const Memory& memory);

/// Dequantizes into an array of the port's type and shape, reusing its memory.
void download(const Port& port, const Concatenation& concatenation, const Memory& memory,
              Array& array);

}  // namespace npu
