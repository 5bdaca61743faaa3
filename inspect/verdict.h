// What the accuracy check that is recorded in a model comes to.
#pragma once

#include <cstdint>
#include <string>

#include "runtime/format/model.h"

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

/// Whether the figures are as low as those of a ruined model.
bool is_poor(const Accuracy& accuracy);

/// As "agreement with float 97.1, SQNR 28.4 dB".
std::string describe(const Accuracy& accuracy);

}  // namespace npu
