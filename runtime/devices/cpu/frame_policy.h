#pragma once

#include <algorithm>

namespace npu::cpu {

/// Decides which of a stream's frames go without thresholds. It depends on nothing but the frames.
class FramePolicy {
 public:
  explicit FramePolicy(bool is_lossy) : is_lossy_(is_lossy) {}

  /// Returns whether nothing that is held may be used.
  bool begin_frame(bool forgets) {
    // A frame that has not come to its end has left changes that no layer has seen.
    forgets = forgets || !has_ended_;
    if (forgets) {
      exact_frames_due_ = 1;
      busy_frames_ = 0;
    }
    has_ended_ = false;
    all_macs_ = computed_macs_ = 0;
    is_exact_ = !is_lossy_ || exact_frames_due_ > 0 || lossy_frames_ >= kMostLossyFrames;
    return forgets;
  }

  [[nodiscard]] bool is_exact() const { return is_exact_; }

  /// Counts a layer that has a threshold.
  void count_layer(double macs, double computed_share) {
    all_macs_ += macs;
    computed_macs_ += macs * computed_share;
  }

  void end_frame() {
    has_ended_ = true;
    if (is_exact_) {
      lossy_frames_ = 0;
      exact_frames_due_ = std::max(exact_frames_due_ - 1, 0);
      return;
    }
    ++lossy_frames_;
    const bool is_busy = computed_macs_ > kBusyShare * all_macs_;
    busy_frames_ = is_busy ? std::min(busy_frames_ + 1, kMostDoublings) : 0;
    exact_frames_due_ = (1 << busy_frames_) - 1;
  }

 private:
  /// After this many lossy frames comes an exact one, so that nothing stays hidden for longer.
  static constexpr int kMostLossyFrames = 63;
  /// Where a frame computes more than this share, comparing has cost more than it saved. Exact
  /// frames then follow, twice as many each time. A letterbox's bars count as saved.
  static constexpr double kBusyShare = 0.6;
  static constexpr int kMostDoublings = 5;

  bool is_lossy_;
  bool is_exact_ = true;
  bool has_ended_ = false;
  double all_macs_ = 0;
  double computed_macs_ = 0;
  int lossy_frames_ = 0;  ///< Since the last exact one.
  int exact_frames_due_ = 0;
  int busy_frames_ = 0;  ///< How many lossy frames in a row have been busy.
};

}  // namespace npu::cpu
