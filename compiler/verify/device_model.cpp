#include "compiler/verify/device_model.h"

#include <algorithm>

namespace npu {

Workers workers_for_sessions(const Model& model, const Workers& workers) {
  double bytes = 0;
  std::int64_t largest = 0;
  for (const Layer& layer : model.layers) {
    const Tensor& output = model.tensors[layer.output];
    largest = std::max(largest, output.size_in_bytes());
    bytes +=
        4.0 * static_cast<double>(count_macs(model, layer)) / static_cast<double>(output.rows());
  }
  for (const Segment& segment : model.segments) {
    if (segment.host) bytes += 3.0 * static_cast<double>(segment.host->onnx.size());
  }
  return workers.limited_by_memory(bytes + 8.0 * static_cast<double>(largest));
}

void run_device_model(const std::shared_ptr<const Model>& model, const std::vector<Sample>& samples,
                      std::string_view stage, const Workers& workers, const UseResults& use,
                      const ObserveTensor& observe) {
  const Workers limited = workers_for_sessions(*model, workers);
  std::vector<std::unique_ptr<Session>> sessions(limited.jobs);
  limited.for_each(stage, static_cast<int>(samples.size()), [&](int sample, int worker) {
    if (!sessions[worker])
      sessions[worker] = std::make_unique<Session>(model, SessionOptions{"cpu", 1});
    Session::Observer observer;
    if (observe)
      observer = [&](int tensor, const Memory& memory) { observe(sample, tensor, memory); };
    Results results;
    sessions[worker]->run(samples[sample].load(), results, observer);
    if (use) use(sample, results);
  });
}

}  // namespace npu
