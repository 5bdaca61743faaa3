#include "compiler/cli/workload.h"

#include <chrono>

#include "compiler/data/input_files.h"
#include "compiler/data/synthetic.h"

namespace npu::cli {

BenchInput::BenchInput(const Model& model, const RunArguments& arguments) {
  const std::optional<Preprocessing>& steps = model.preprocessing;
  const InputSpec spec{model.inputs, steps};
  if (arguments.inputs.empty() && steps) {
    set_picture(synthetic_image(steps->width, steps->height, 1), *steps);
    return;
  }
  if (arguments.inputs.empty()) {
    Graph inputs_only;
    inputs_only.inputs = model.inputs;
    tensors_ = synthetic_tensors(inputs_only, 1);
    return;
  }
  const InputFile file = list_input_files(arguments.inputs[0]).files[0];
  if (file.kind == InputFile::Kind::kRaw) {
    tensors_ = read_raw_frame(file.path, spec);
  } else if (file.kind == InputFile::Kind::kArrays || !steps) {
    tensors_ = SampleFile(file.path, spec).read();
  } else {
    set_picture(read_image(file.path, std::nullopt), *steps);
  }
}

/// As a camera that delivers RGB at the model's size would.
void BenchInput::set_picture(const Image& image, Preprocessing steps) {
  steps.color = ColorOrder::kRgb;
  pixels_.resize(std::size_t{3} * steps.width * steps.height);
  ThreadPool pool(1);
  Preprocessor(steps, pool).run(image.frame(), pixels_.data());
  frame_ = Frame::packed(pixels_.data(), steps.width, steps.height, std::ptrdiff_t{3} * steps.width,
                         false);
}

Workload::Workload(const std::shared_ptr<const Model>& model, const Thresholds& thresholds,
                   SharedSession& shared, const BenchInput& input)
    : shared_(shared), input_(input), thresholds_(thresholds) {
  if (model->head) detector_.emplace(model);
}

double Workload::run(const Session::Observer& observer) {
  const auto start = std::chrono::steady_clock::now();
  shared_.take_turn({}, [&](Session& session) {
    session.skip_boxes_up_to(thresholds_.score);
    input_.run(session, results_, observer);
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
