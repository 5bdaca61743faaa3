#pragma once

#include "compiler/lower/weights.h"

namespace npu {

/// Finds the integers again in the weights of a QDQ model, which folding has made real, and puts
/// them in place of `rounded`'s. A channel that joined inputs have moved off its grid stays as it
/// was rounded. Returns whether none does.
bool keep_stated_weights(const FoldedWeights& weights, const LayerPlan& plan,
                         RoundedWeights& rounded);

}  // namespace npu
