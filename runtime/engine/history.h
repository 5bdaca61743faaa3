#pragma once

#include "runtime/engine/engine.h"
#include "runtime/heads/decoder.h"

namespace npu {

/// What is kept of one camera's frames, so that a stream computes only what changes in the next.
/// It takes its memory at the first frame, and starts anew whenever another stream runs it.
class History {
 public:
  explicit History(Reuse reuse) : reuse_(reuse) {}

  /// The next frame is computed as if it were the first.
  void forget() { forgets_ = true; }

 private:
  friend class Stream;

  Activations& prepare(const std::shared_ptr<const Engine>& engine, ThreadTeam& team);
  void measure_light(const Frame& frame);
  /// Tells the device what it may reuse.
  void fill(Pass& pass) const;
  /// Puts the focus around the objects of a frame that has been run.
  void note(const Results& results);

  Reuse reuse_;
  std::shared_ptr<const Engine> engine_;
  const ThreadTeam* team_ = nullptr;
  std::unique_ptr<Activations> activations_;
  bool forgets_ = true;
  std::unique_ptr<HeadDecoder> decoder_;  ///< Null where there is no focus.
  std::vector<Candidate> candidates_;
  std::vector<Detection> objects_;
  /// Around the doubtful objects of the last few frames, the newest first. They come and go.
  std::array<Region, 3> doubts_;
  Focus focus_;
};

}  // namespace npu
