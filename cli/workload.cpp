#include "cli/workload.h"

#include <chrono>

#include "media/input_files.h"
#include "media/synthetic.h"
#include "media/tensor_files.h"
#include "media/video.h"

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
  } else if (const auto video = open_video(file.path); video->advance()) {
    set_picture(video->frame(), *steps);
  } else {
    throw Error(fmt::format("\"{}\" has no frames", file.path.string()), "Give another video.");
  }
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

Workload::Workload(const Thresholds& thresholds, StreamPool& shared, const BenchInput& input)
    : shared_(shared), input_(input), thresholds_(thresholds) {
  if (shared.model().gives_detections()) detector_.emplace(shared.engine().model);
}

double Workload::run(const TensorObserver& observer, std::span<double> computed_shares) {
  const auto start = std::chrono::steady_clock::now();
  shared_.take_turn({}, [&](Stream& stream) {
    stream.skip_boxes_up_to(thresholds_.score);
    stream.report_computed_shares(computed_shares);
    input_.run(stream, results_, observer);
  });
  if (detector_) {
    detector_->detect(results_, thresholds_);
  } else {
    for (const Output& output : results_.model()->outputs)
      results_.read_output(output, outputs_[output.port.name]);
  }
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

}  // namespace npu::cli
