// Keeps a model that quantization has ruined from being written.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "compiler/quantize/quantize.h"
#include "runtime/support/error.h"

namespace npu {

enum class Verdict : std::uint8_t {
  kUnchecked,
  kRuined,
  kThin,  ///< Nothing shows ruin, but the user's samples were too few to show that it is right.
  kPassed,
};

Verdict judge_model(const Model& model);

/// The figures, what they were measured on, and why they are thin evidence if they are.
std::string describe_verdict(const Model& model);

/// For a ruined model, an error that names the layers to blame.
std::optional<Error> find_ruin(const Graph& graph, const Model& model, const Samples& samples,
                               const Workers& workers);

}  // namespace npu
