// Whether an integer model still agrees with the float one on the frames that it now gets.
#pragma once

#include <chrono>
#include <deque>

#include "compiler/self_calibration/frame_sampler.h"
#include "compiler/verify/agreement.h"
#include "compiler/verify/noise.h"
#include "runtime/engine/stream.h"

namespace npu {

/// Chooses the frames to check: one now and then, and several at once after a change of scene or a
/// poor result. In the long run the checks take a fixed share of one processor.
class CheckSchedule {
 public:
  using Clock = std::chrono::steady_clock;
  enum class Need : std::uint8_t { kNone, kCheck, kCheckNewScene };

  /// The caller must check a frame that needs it, and then call note().
  Need consider(const Frame& frame);
  void note(Clock::duration taken, bool is_suspect);

 private:
  std::deque<Thumbnail> checked_;
  Clock::time_point next_look_;
  Clock::time_point paid_until_;  ///< When the checks so far are within their share.
  Clock::duration price_{};       ///< How far the last check has moved that on.
  int urgent_checks_ = 0;
};

class DriftMeter {
 public:
  enum class Finding : std::uint8_t { kAgrees, kSuspect, kDrifted };

  /// `tolerance` multiplies the loss that is allowed.
  DriftMeter(std::shared_ptr<const Model> integer, std::shared_ptr<const Model> floating,
             double tolerance);

  /// Runs both models, and judges by the recent frames together.
  Finding check(const Frame& frame);
  void forget() { recent_.clear(); }
  /// What the last check has found wrong.
  [[nodiscard]] const std::string& complaint() const { return complaint_; }

 private:
  struct Comparison {
    Agreement agreement{};
    Noise noise{};  ///< For a model that gives no detections.
    int objects = 0;
    /// What the scores exceed kTrueScore by. Scores may sink together, and keep their order.
    double float_confidence = 0;
    double integer_confidence = 0;
  };

  Comparison compare(const Frame& frame);
  [[nodiscard]] std::string find_complaint(const Comparison& sum) const;

  Stream integer_;
  Stream float_;
  double tolerance_;
  std::deque<Comparison> recent_;
  std::string complaint_;
};

}  // namespace npu
