// The passes that quantize_network() is made of, in the order in which they first run.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "compiler/data/sample_sets.h"
#include "compiler/data/samples.h"
#include "compiler/fuse/network.h"
#include "compiler/lower/lower.h"
#include "compiler/lower/weights.h"
#include "compiler/quantize/options.h"
#include "compiler/verify/judge.h"
#include "runtime/support/reporter.h"

namespace npu {

/// Multiplies channels between two convolutions by gains, and divides the weights that read them
/// by the same. A gain goes into the first layer's weights where its function allows that, and else
/// after the function. The tensors in `kept` stay as they are.
void equalize(Network& network, const std::set<int>& kept, const Survey& survey);

/// Rounds each narrow convolution of `draft` for the inputs that it meets there on the samples.
NarrowWeights round_for_samples(const Network& network, const std::shared_ptr<const Model>& draft,
                                const std::vector<Sample>& samples, Effort effort,
                                const Workers& workers);

/// Rounds the weights one after the other, and lets each take up the errors so far as far as the
/// inputs are correlated (as GPTQ does). The bias takes up what is left of the mean.
///
/// `windows` are inputs less their zero points, each by tap and channel, as the layer sees them.
RoundedWeights round_with_compensation(const FoldedWeights& weights, const std::vector<float>& bias,
                                       int groups, int taps, std::span<const std::int16_t> windows,
                                       const Reporter& reporter);

/// The loss that 8 bits cause in each place. All are in one measure, and can be added up.
struct Sensitivities {
  std::map<int, double> tensors;  ///< By the tensor that owns the scale.
  std::map<int, double> weights;  ///< By convolution.
};

/// Runs `wide`, which is the network at 16 bits, with only one tensor rounded to its 8 bits. Where
/// there are many, neighbours are rounded together, so that the number of runs is bounded.
/// A convolution's weights count as its output does, by the error that they add to it.
Sensitivities measure_sensitivities(const Network& network, const Quantized& quantized,
                                    const Model& wide, const Judge& judge, const Workers& workers);

/// The layers of `medium` that have the medium kernel, by the loss that each alone adds to `wide`
/// for the time that it saves, least first. Both models have the same tensors.
std::vector<int> order_medium_layers(const Model& wide, const Model& medium, const Judge& judge,
                                     const Workers& workers);

/// The time that one run takes at 16 bits, in the time of an 8-bit MAC.
double estimate_wide_cost(const Model& model, const Layer& layer);
double estimate_wide_cost(const Model& model);

/// Ever wider choices, from none to all. Each adds what removes the most loss for its time.
std::vector<Widths> order_raises(const Network& network, const Sensitivities& sensitivities,
                                 const std::set<int>& medium_layers);

/// The fewest raises, beyond `quantized`'s own, that reach the goal for this kind of model or,
/// where none do, that come as near as any.
Widths search_widths(const Network& network, const Quantized& quantized,
                     const QuantizeOptions& options, const Samples& samples, const Judge& judge,
                     const Workers& workers);

}  // namespace npu
