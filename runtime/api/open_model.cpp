#include "runtime/api/open_model.h"

#include "runtime/api/arguments.h"
#include "runtime/heads/outputs.h"
#include "runtime/support/error.h"

template <typename Input>
std::unique_ptr<npu::api::Result> NpuModel::run_locked(const Input& input, const npu::Frame* frame,
                                                       const Wish& wish) {
  if (const int kinds = wish.wanted & ~NPU_MULTI_LABEL;
      kinds < 1 || kinds > (NPU_DETECTIONS | NPU_OUTPUTS)) {
    throw npu::Error(fmt::format("`wanted` is {}", wish.wanted),
                     "Give NPU_DETECTIONS, NPU_OUTPUTS or both.");
  }
  const bool wants_detections = (wish.wanted & NPU_DETECTIONS) != 0;
  const bool wants_outputs = (wish.wanted & NPU_OUTPUTS) != 0;
  if (frame != nullptr || wants_detections) source_.require_ready(wants_detections);
  const std::shared_ptr<const npu::Model>& model = source_.pool()->engine().model;
  const npu::Thresholds thresholds = npu::api::read_thresholds(wish.thresholds, *model);
  if (wants_detections && (!detector_ || detector_->model() != model)) detector_.emplace(model);
  source_.pool()->take_turn({}, [&](npu::Stream& stream) {
    if (model->preprocessing) stream.continue_from(&stream.exact_history());
    stream.skip_boxes_up_to(wants_outputs            ? 0
                            : wish.tracks != nullptr ? wish.tracks->least_score(thresholds)
                                                     : thresholds.score);
    stream.run(input, results_);
  });

  auto result = std::make_unique<npu::api::Result>();
  if (wants_detections) {
    const npu::ClassChoice classes{.is_multi_label = (wish.wanted & NPU_MULTI_LABEL) != 0};
    for (const npu::Annotation& each :
         wish.tracks != nullptr
             ? wish.tracks->detect(*detector_, results_, thresholds, classes, frame)
             : detector_->annotate_all(results_, thresholds, classes))
      result->add_detection(each);
  }
  if (wants_outputs) {
    npu::NamedArrays arrays = npu::model_outputs(results_);
    for (const npu::Output& output : model->outputs)
      result->add_output(output.port.name, std::move(arrays.at(output.port.name)));
  }
  return result;
}

std::unique_ptr<npu::api::Result> NpuModel::run(const npu::Frame& frame, const Wish& wish) {
  const std::lock_guard lock(mutex_);
  source_.observe(frame);
  return run_locked(frame, &frame, wish);
}

std::unique_ptr<npu::api::Result> NpuModel::run(std::span<const NpuTensor> tensors,
                                                const Wish& wish) {
  const std::lock_guard lock(mutex_);
  return run_locked(npu::api::read_tensors(tensors, source_.model()), nullptr, wish);
}

std::optional<npu::Preprocessing> NpuModel::preprocessing() {
  const std::lock_guard lock(mutex_);
  return source_.model().preprocessing;
}

const NpuDescription& NpuModel::description() const {
  const std::lock_guard lock(mutex_);
  const bool is_searching = source_.stage() == npu::Stage::kSearching;
  if (std::exchange(was_searching_, is_searching) != is_searching || descriptions_.empty())
    descriptions_.emplace_back(source_.pool()->engine().model);
  return descriptions_.back();
}

npu::Stage NpuModel::stage() {
  const std::lock_guard lock(mutex_);
  return source_.stage();
}

std::string NpuModel::take_warning() {
  const std::lock_guard lock(mutex_);
  if (warnings_.empty()) std::ranges::move(source_.take_warnings(), std::back_inserter(warnings_));
  if (warnings_.empty()) return "";
  std::string text = std::move(warnings_.front());
  warnings_.pop_front();
  return text;
}
