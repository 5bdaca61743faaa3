#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/devices/device.h"
#include "runtime/host/onnx_session.h"

namespace npu {

struct EngineOptions {
  std::string device = "auto";
  int threads = 0;  ///< For each stream. 0 is one on each processor.

  [[nodiscard]] int count_threads() const { return threads > 0 ? threads : available_processors(); }
};

/// What all streams of a model share, and none changes: its packed weights and its host graphs.
struct Engine {
  Engine(std::shared_ptr<const Model> source, const EngineOptions& options);

  std::shared_ptr<const Model> model;
  int threads;
  std::unique_ptr<const Device> device;
  std::vector<std::unique_ptr<OnnxSession>>
      hosts;  ///< By segment. Null where it has no host graph.
};

}  // namespace npu
