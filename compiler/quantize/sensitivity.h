// What each tensor's 8 bits cost the model's results.
#pragma once

#include <map>

#include "compiler/lower/lower.h"
#include "compiler/verify/judge.h"

namespace npu {

/// The loss that 8 bits cause in each place. All are in one measure, and can be added up.
struct Sensitivities {
  std::map<int, double> tensors;  ///< By the tensor that owns the scale.
  std::map<int, double> weights;  ///< By convolution.
};

/// Runs `wide`, which is the network at 16 bits, once for each tensor with only that one rounded to
/// its 8 bits. A convolution's weights count as its output does, by the error that they add to it.
Sensitivities measure_sensitivities(const Network& network, const Quantized& quantized,
                                    const Model& wide, const Judge& judge, const Workers& workers);

/// The layers of `medium` that have the medium kernel, by the loss that each alone adds to `wide`
/// for the time that it saves, least first. Both models have the same tensors.
std::vector<int> order_medium_layers(const Model& wide, const Model& medium, const Judge& judge,
                                     const Workers& workers);

/// The time that one run takes at 16 bits, in the time of an 8-bit MAC.
double estimate_wide_cost(const Model& model, const Layer& layer);
double estimate_wide_cost(const Model& model);

}  // namespace npu
