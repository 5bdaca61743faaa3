// Which tensors and weights get 16 bits.
#pragma once

#include "compiler/data/sample_sets.h"
#include "compiler/lower/lower.h"
#include "compiler/quantize/options.h"
#include "compiler/verify/judge.h"

namespace npu {

/// The fewest raises, beyond `quantized`'s own, that reach the goal for this kind of model or,
/// where none do, that come as near as any.
Widths search_widths(const Network& network, const Quantized& quantized,
                     const QuantizeOptions& options, const Samples& samples, const Judge& judge,
                     const Workers& workers);

}  // namespace npu
