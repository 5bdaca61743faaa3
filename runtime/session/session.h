#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/devices/device.h"
#include "runtime/heads/results.h"
#include "runtime/host/onnx_session.h"
#include "runtime/session/picture_input.h"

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

  /// A session that another thread may use beside this one, on a device that then runs their frames
  /// in batches. Null on any other. Any thread may call this.
  [[nodiscard]] std::unique_ptr<Session> fork() const;

  [[nodiscard]] const Model& model() const { return *model_; }
  [[nodiscard]] const Device& device() const { return *device_; }
  [[nodiscard]] int threads() const { return pool_.threads(); }

  /// Spares later runs the boxes of cells in which no class scores above `score`. The results then
  /// serve only a detector with that threshold or a higher one. 0 makes them whole again.
  void skip_boxes_up_to(float score) { least_score_ = device_->skip_boxes_up_to(score); }

  void run(const Frame& frame, Results& results, const Observer& observer = {});

  /// Takes what the ONNX model takes. Numbers of another type are converted.
  void run(const NamedArrays& inputs, Results& results, const Observer& observer = {});

  /// The same for numbers that are read where they are, unless they need converting or a host graph
  /// takes them.
  void run(const NamedViews& inputs, Results& results);

 private:
  /// The inputs that are not among the values.
  struct Given {
    const Upload* made = nullptr;
    const Picture* picture = nullptr;  ///< Where the device makes that upload.
    NamedViews in_place{};
  };

  Session(std::unique_ptr<Device> fork, std::shared_ptr<const Model> model);

  void prepare_host();
  void run_host(std::size_t segment);
  void run_segments(const Given& given, Results& results, const Observer& observer);

  std::shared_ptr<const Model> model_;
  ThreadPool pool_;
  std::unique_ptr<Device> device_;
  std::optional<PictureInput> picture_;
  std::vector<std::unique_ptr<OnnxSession>> hosts_;  ///< By segment.
  NamedArrays values_;
  float least_score_ = 0;
};

/// The array as a port's value, of its working type. Throws where it cannot be that.
Array conform(const Array& array, const Port& port);

}  // namespace npu
