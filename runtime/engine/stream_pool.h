#pragma once

#include <condition_variable>
#include <list>
#include <stop_token>

#include "runtime/engine/stream.h"

namespace npu {

/// Lends the streams of one engine, a frame at a time and in the order of asking. What a camera
/// needs of its last frame is in its History, so on a CPU all cameras borrow the same stream.
/// On a device that runs batches, a camera that would have to wait gets another stream.
class StreamPool {
 public:
  /// The process has one pool for each binary, device and number of threads. Binaries are the same
  /// if their bytes are, whatever their `name` in errors is.
  static std::shared_ptr<StreamPool> open(std::string_view bytes, std::string_view name,
                                          const EngineOptions& options);

  StreamPool(std::shared_ptr<const Model> model, const EngineOptions& options)
      : engine_(std::make_shared<const Engine>(std::move(model), options)),
        may_grow_(engine_->device->info.runs_batches),
        idle_{&streams_.emplace_back(engine_)} {}

  [[nodiscard]] const Engine& engine() const { return *engine_; }
  [[nodiscard]] const Model& model() const { return *engine_->model; }

  /// Waits for a stream, and then calls `work`. A request to stop ends the wait instead.
  void take_turn(const std::stop_token& stop, const std::function<void(Stream&)>& work);

 private:
  Stream* borrow(const std::stop_token& stop);
  bool add_stream();

  std::shared_ptr<const Engine> engine_;
  bool may_grow_;
  std::list<Stream> streams_;
  std::vector<Stream*> idle_;
  std::mutex mutex_;
  std::condition_variable_any moved_on_;
  std::list<char> line_;  ///< A place for each caller that waits. The first has the next turn.
};

}  // namespace npu
