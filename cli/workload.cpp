#include "cli/workload.h"

#include <chrono>

#include "media/input_files.h"
#include "media/synthetic.h"
#include "media/tensor_files.h"

namespace npu::cli {

BenchInput::BenchInput(const Model& model, const RunArguments& arguments) {
  const std::optional<Preprocessing>& steps = model.preprocessing;
  const InputSpec spec{model.inputs, steps};
  if (arguments.inputs.empty() && steps) {
    set_picture(synthetic_image(steps->width, steps->height, 1).frame(), *steps);
    return;
  }
  if (arguments.inputs.empty()) {
    tensors_ = synthetic_tensors(model.inputs, 1);
    return;
  }
  Reporter silent;
  const InputFile file = list_input_files(arguments.inputs, silent)[0];
  if (file.kind == InputFile::Kind::kRaw) {
    tensors_ = read_raw_frame(file.path, spec);
  } else if (file.kind == InputFile::Kind::kArrays || !steps) {
    tensors_ = SampleFile(file.path, spec).read();
  } else if (file.kind == InputFile::Kind::kPicture) {
    set_picture(read_image(file.path, std::nullopt).frame(), *steps);
  } else {
    video_path_ = file.path;
  }
}

bool BenchInput::advance() {
  if (!is_video()) return true;
  const bool is_new = !video_;
  if (is_new) video_ = open_video(video_path_);
  if (video_->advance()) {
    frame_ = video_->frame();
    return true;
  }
  if (is_new)
    throw Error(fmt::format("\"{}\" has no frames", video_path_.string()), "Give another video.");
  rewind();
  return false;
}

/// Resizes the picture beforehand, as a camera that delivers RGB at the model's size would.
void BenchInput::set_picture(const Frame& frame, Preprocessing steps) {
  steps.color = ColorOrder::kRgb;
  pixels_.resize(std::size_t{3} * steps.width * steps.height);
  ThreadTeam team(1);
  Preprocessor(steps, team).run(frame, pixels_.data());
  frame_ = Frame::packed(pixels_.data(), steps.width, steps.height, std::ptrdiff_t{3} * steps.width,
                         false);
}

Workload::Workload(StreamPool& shared, const RunArguments& arguments)
    : shared_(shared),
      input_(shared.model(), arguments),
      thresholds_(arguments.thresholds(shared.model().thresholds)) {
  if (shared.model().gives_detections()) detector_.emplace(shared.engine().model);
  if (arguments.reuses && !is_video()) {
    throw Error("--reuse on would time one input again and again, in which nothing changes",
                "Give a camera's video with --input.");
  }
  // Cameras that share an exact history have little in common, and these copies of one video would.
  if (arguments.reuses || (is_video() && arguments.streams == 1))
    history_.emplace(arguments.reuses ? Reuse::kLossy : Reuse::kExact);
}

bool Workload::advance(bool loops) {
  if (input_.advance()) return true;
  rewind();
  return loops && input_.advance();
}

void Workload::rewind() {
  input_.rewind();
  if (history_) history_->forget();
}

Workload::Cost Workload::run(const TensorObserver& observer, std::span<double> computed_shares) {
  const auto start = std::chrono::steady_clock::now();
  double computed_share = 1;
  shared_.take_turn({}, [&](Stream& stream) {
    stream.skip_boxes_up_to(thresholds_.score);
    stream.report_computed_shares(computed_shares);
    if (history_) stream.continue_from(&*history_);
    input_.run(stream, results_, observer);
    computed_share = stream.computed_share();
  });
  if (detector_) {
    detector_->detect(results_, thresholds_);
  } else {
    for (const Output& output : results_.model()->outputs)
      results_.read_output(output, outputs_[output.port.name]);
  }
  const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
  return {taken.count(), computed_share};
}

}  // namespace npu::cli
