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

/// How a model's results are compared with the float model's. Agreement is from 0 to 100.
struct Metric {
  std::string_view name;
  double ruin = 70;  ///< An agreement below this is that of a ruined model.
  /// What --precision auto aims at on the calibration samples. A detector's agreement on other
  /// pictures is up to two points lower, and is to be 95.
  double goal = 97.3;
  /// Whether agreement is a mean average precision, for which faint detections can stand in where
  /// samples show few objects.
  bool ranks_detections = true;
  /// Whether agreement on the samples is too easy to reach, so that the noise must be low as well.
  bool needs_low_noise = false;
  /// Fewer results than these may all be lost by chance.
  int decisive_results = 10;
};

Metric metric_of(const Model& model);

Verdict judge_model(const Model& model);

/// The figures, what they were measured on, and why they are thin evidence if they are.
std::string describe_verdict(const Model& model);

/// Whether the figures are as low as those of a ruined model.
bool is_poor(const Model& model, const Accuracy& accuracy);

/// As "agreement with float 97.1, SQNR 28.4 dB".
std::string describe(const Model& model, const Accuracy& accuracy);

}  // namespace npu
