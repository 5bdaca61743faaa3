// Chooses scales, weights and widths, and proves what they come to.
#pragma once

#include <cstdint>
#include <optional>

#include "compiler/lower/lower.h"
#include "compiler/verify/judge.h"

namespace npu {

enum class Precision : std::uint8_t { kAuto, kInt8, kInt16, kFloat };

struct QuantizedModel {
  Quantized choices;
  Model model;
  /// On the samples that calibration did not see. Absent where there were no real ones.
  std::optional<Accuracy> accuracy;
};

/// `least` is what the user wants at 16 bits in any case.
QuantizedModel quantize_network(const Graph& graph, const Network& network, const Samples& samples,
                                Precision precision, const Widths& least, const Workers& workers);

}  // namespace npu
