#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/devices/device.h"
#include "runtime/host/onnx_session.h"
#include "runtime/session/picture_input.h"
#include "runtime/session/results.h"

namespace npu {

struct SessionOptions {
  std::string device = "auto";
  int threads = 0;  ///< 0 for one on each processor.
};

/// A model that is ready to run. One thread at a time may use it.
class Session {
 public:
  using Observer = Device::Observer;

  Session(std::shared_ptr<const Model> model, const SessionOptions& options);

  [[nodiscard]] const Model& model() const { return *model_; }
  [[nodiscard]] const Device& device() const { return *device_; }
  [[nodiscard]] int threads() const { return pool_.threads(); }

  void run(const Frame& frame, Results& results);

  /// Takes what the ONNX model takes. Numbers of another type are converted.
  void run(const NamedArrays& inputs, Results& results, const Observer& observer = {});

 private:
  void run_host(std::size_t segment);
  void run_segments(const Upload* made, Results& results, const Observer& observer);

  std::shared_ptr<const Model> model_;
  ThreadPool pool_;
  std::unique_ptr<Device> device_;
  std::optional<PictureInput> picture_;
  std::vector<std::unique_ptr<OnnxSession>> hosts_;  ///< By segment.
  NamedArrays values_;
};

/// The array as a port's value, of its working type. Throws where it cannot be that.
Array conform(const Array& array, const Port& port);

}  // namespace npu
