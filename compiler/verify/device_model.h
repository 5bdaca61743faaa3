#pragma once

#include <functional>
#include <memory>

#include "compiler/data/samples.h"
#include "runtime/engine/stream.h"

namespace npu {

/// The integer model on the CPU, with a stream for each worker. Its runs can be cancelled.
class DeviceModel {
 public:
  DeviceModel(std::shared_ptr<const Model> model, const Workers& workers);

  /// A history must stay with one worker.
  Results run(int worker, const Sample& sample, const TensorObserver& observer = {},
              History* history = nullptr);

 private:
  const Reporter& reporter_;
  std::shared_ptr<const Engine> engine_;
  std::vector<std::unique_ptr<Stream>> streams_;
};

using UseResults = std::function<void(int sample, const Results& results)>;
using ObserveTensor = std::function<void(int sample, int tensor, const Memory& memory)>;

/// Runs the integer model on each sample, several at a time. The functions get the sample's index,
/// may be called from several threads at once, and may be empty.
void run_device_model(const std::shared_ptr<const Model>& model, const std::vector<Sample>& samples,
                      std::string_view stage, const Workers& workers, const UseResults& use,
                      const ObserveTensor& observe = {});

/// As many workers as the memory allows, if each has an engine and a stream of this model.
Workers workers_for_streams(const Model& model, const Workers& workers);

}  // namespace npu
