#include "runtime/api/open_model.h"

#include "runtime/heads/outputs.h"
#include "runtime/support/error.h"

std::unique_ptr<npu::api::Result> NpuModel::run(
    const std::function<void(npu::Stream&, npu::Results&)>& feed, int wanted,
    const npu::Thresholds& thresholds) {
  if (const int kinds = wanted & ~NPU_MULTI_LABEL;
      kinds < 1 || kinds > (NPU_DETECTIONS | NPU_OUTPUTS)) {
    throw npu::Error(fmt::format("`wanted` is {}", wanted),
                     "Give NPU_DETECTIONS, NPU_OUTPUTS or both.");
  }
  const bool wants_detections = (wanted & NPU_DETECTIONS) != 0;
  const bool wants_outputs = (wanted & NPU_OUTPUTS) != 0;
  const std::lock_guard lock(mutex_);
  if (wants_detections && !detector_) detector_.emplace(model_);
  stream_.skip_boxes_up_to(wants_outputs ? 0 : thresholds.score);
  feed(stream_, results_);

  auto result = std::make_unique<npu::api::Result>();
  if (wants_detections) {
    const npu::ClassChoice classes{.is_multi_label = (wanted & NPU_MULTI_LABEL) != 0};
    for (const npu::Detection& each : detector_->detect(results_, thresholds, classes))
      result->add_detection(detector_->annotate(results_, each, model_->labels));
  }
  if (wants_outputs) {
    npu::NamedArrays arrays = npu::model_outputs(results_);
    for (const npu::Output& output : model_->outputs)
      result->add_output(output.port.name, std::move(arrays.at(output.port.name)));
  }
  return result;
}
