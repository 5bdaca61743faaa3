#include "runtime/engine/engine.h"

#include "runtime/support/error.h"

namespace npu {

Engine::Engine(std::shared_ptr<const Model> source, const EngineOptions& options)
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

}  // namespace npu
