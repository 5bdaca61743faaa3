#include "compiler/verify/device_model.h"

#include <algorithm>

namespace npu {

Workers workers_for_streams(const Model& model, const Workers& workers) {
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

DeviceModel::DeviceModel(std::shared_ptr<const Model> model, const Workers& workers)
    : reporter_(workers.reporter),
      engine_(std::make_shared<const Engine>(std::move(model), EngineOptions{"cpu", 1})),
      streams_(workers.jobs) {}

Results DeviceModel::run(int worker, const Sample& sample, const TensorObserver& observer,
                         History* history) {
  if (!streams_[worker]) streams_[worker] = std::make_unique<Stream>(engine_);
  Stream& stream = *streams_[worker];
  stream.continue_from(history);
  const TensorObserver watch = [&](int tensor, const Memory& memory) {
    reporter_.check_cancelled();
    if (observer) observer(tensor, memory);
  };
  Results results;
  // Pixels give the same bytes as floats do, and much sooner.
  const std::optional<Preprocessing>& steps = stream.model().preprocessing;
  if (sample.pixels && steps && steps->channels() == 3) {
    stream.run(Frame::packed(sample.pixels->data(), steps->width, steps->height,
                             std::ptrdiff_t{3} * steps->width, steps->color == ColorOrder::kBgr),
               results, watch);
  } else {
    stream.run(sample.load(), results, watch);
  }
  return results;
}

void run_device_model(const std::shared_ptr<const Model>& model, const std::vector<Sample>& samples,
                      std::string_view stage, const Workers& workers, const UseResults& use,
                      const ObserveTensor& observe) {
  DeviceModel device(model, workers);
  workers_for_streams(*model, workers)
      .for_each(stage, static_cast<int>(samples.size()), [&](int sample, int worker) {
        const Results results =
            device.run(worker, samples[sample], [&](int tensor, const Memory& memory) {
              if (observe) observe(sample, tensor, memory);
            });
        if (use) use(sample, results);
      });
}

}  // namespace npu
