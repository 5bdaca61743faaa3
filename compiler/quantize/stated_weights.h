#pragma once

#include "compiler/lower/lower.h"

namespace npu {

/// Finds the integers again in the weights of a QDQ model, which folding has made real, and keeps
/// them. Weights that joined inputs have moved off their grid are left to be rounded anew.
void keep_stated_weights(const Network& network, Quantized& quantized);

}  // namespace npu
