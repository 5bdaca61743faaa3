#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/devices/device.h"
#include "runtime/host/onnx_session.h"
#include "runtime/support/error.h"

namespace npu {

struct EngineOptions {
  std::string device = "auto";
  int threads = 0;  ///< For each stream. 0 is one on each processor.

  [[nodiscard]] int count_threads() const { return threads > 0 ? threads : available_processors(); }
};

/// What all streams of a model share, and none changes: its packed weights and its host graphs.
struct Engine {
  Engine(std::shared_ptr<const Model> source, const EngineOptions& options)
      : model(std::move(source)),
        threads(options.count_threads()),
        device(open_device(find_device(options.device), *model)) {
    try {
      for (const Segment& segment : model->segments) {
        hosts.push_back(segment.host
                            ? std::make_unique<OnnxSession>(segment.host->onnx, threads, true)
                            : nullptr);
      }
    } catch (const OnnxRuntimeError& error) {
      throw Error(fmt::format("ONNX Runtime {} refuses the binary's host nodes: {}",
                              onnx_runtime_version(), error.what()),
                  "Install the ONNX Runtime that the compiler had, or compile the model here.",
                  Error::Kind::kLibrary);
    }
  }

  std::shared_ptr<const Model> model;
  int threads;
  std::unique_ptr<const Device> device;
  std::vector<std::unique_ptr<OnnxSession>>
      hosts;  ///< By segment. Null where it has no host graph.
};

}  // namespace npu
