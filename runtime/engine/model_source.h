#pragma once

#include <future>

#include "runtime/engine/calibrator.h"
#include "runtime/engine/stream_pool.h"

namespace npu {

/// Gives the model to run next: a binary's own, or the best so far of an ONNX model that calibrates
/// itself. One thread at a time may use it.
class ModelSource {
 public:
  enum class Streams : std::uint8_t { kOwn, kShared };

  /// An ONNX model needs the compiler's library, and `options` are words of `npu compile` for it.
  ModelSource(const ModelFile& file, const std::vector<std::string>& options, EngineOptions engine,
              Streams streams = Streams::kOwn);

  /// It changes only in observe().
  [[nodiscard]] const std::shared_ptr<StreamPool>& pool() const { return pool_; }
  [[nodiscard]] const Model& model() const { return pool_->model(); }
  [[nodiscard]] Stage stage() const { return state_.stage; }
  [[nodiscard]] bool calibrates() const { return calibrator_ != nullptr; }

  /// Call it with each frame before that is run. It changes over to a newer model once that is
  /// ready.
  void observe(const Frame& frame, const std::stop_token& stop = {});

  /// While the model is searched for, what keeps it from taking frames or from giving detections.
  [[nodiscard]] std::optional<Error> find_obstacle(bool needs_head) const;
  /// Throws that obstacle.
  void require_ready(bool needs_head) const {
    if (const std::optional<Error> obstacle = find_obstacle(needs_head)) throw Error(*obstacle);
  }

  /// Returns whether a compilation is still under way after that time. Any thread may call it.
  bool wait(std::chrono::milliseconds time) { return calibrator_ && calibrator_->wait(time); }
  /// Waits for a compilation that is under way, so that the next start finds it in the cache. It
  /// gives up after some minutes, or when `is_cancelled` says so.
  void finish(const std::function<bool()>& is_cancelled = {});

  /// Those since the last call.
  std::vector<std::string> take_warnings();

 private:
  [[nodiscard]] std::shared_ptr<StreamPool> open(std::string_view binary) const;

  std::string name_;
  EngineOptions engine_;
  Streams streams_;
  std::shared_ptr<Calibrator> calibrator_;
  Calibrator::State state_;  ///< The one that `pool_` belongs to.
  std::shared_ptr<StreamPool> pool_;
  std::vector<std::string> own_warnings_;
  std::size_t seen_warnings_ = 0;
  Calibrator::State next_state_;
  std::future<std::shared_ptr<StreamPool>> next_pool_;  ///< Is opened while the old one runs.
};

}  // namespace npu
