// Keeps a model that quantization has ruined from being written.
#pragma once

#include <optional>
#include <string>

#include "compiler/quantize/quantize.h"
#include "runtime/support/error.h"

namespace npu {

bool is_ruined(const Accuracy& accuracy);

/// The figures and what they were measured on, or that there are none.
std::string describe_verdict(const std::optional<Accuracy>& accuracy, const Samples& samples);

/// For a ruined model, an error that names the layers to blame.
std::optional<Error> find_ruin(const Graph& graph, const QuantizedModel& quantized,
                               const Samples& samples, const Workers& workers);

}  // namespace npu
