#include <algorithm>

#include "compiler/cli/commands.h"
#include "compiler/cli/layer_times.h"
#include "compiler/data/input_files.h"
#include "compiler/data/synthetic.h"
#include "compiler/support/json.h"
#include "runtime/format/binary.h"
#include "runtime/heads/detector.h"

namespace npu::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kWarmUps = 5;
constexpr int kFewestFrames = 30;
constexpr double kSeconds = 2;

/// One frame's work, with its input made beforehand.
class Workload {
 public:
  Workload(const std::shared_ptr<const Model>& model, const RunArguments& arguments)
      : session_(model, arguments.session), thresholds_(arguments.thresholds(model->thresholds)) {
    if (model->head) detector_.emplace(model);
    session_.skip_boxes_up_to(thresholds_.score);
    const std::optional<Preprocessing>& steps = model->preprocessing;
    const InputSpec spec{model->inputs, steps};
    if (arguments.inputs.empty() && steps) {
      set_picture(synthetic_image(steps->width, steps->height, 1), *steps);
      return;
    }
    if (arguments.inputs.empty()) {
      Graph inputs_only;
      inputs_only.inputs = model->inputs;
      tensors_ = synthetic_tensors(inputs_only, 1);
      return;
    }
    const InputFile file = list_input_files(arguments.inputs[0]).files[0];
    if (file.kind == InputFile::Kind::kRaw) {
      tensors_ = read_raw_frame(file.path, spec);
    } else if (file.kind == InputFile::Kind::kArrays || !steps) {
      tensors_ = SampleFile(file.path, spec).read();
    } else {
      set_picture(read_image(file.path), *steps);
    }
  }

  [[nodiscard]] const Session& session() const { return session_; }

  /// Returns milliseconds.
  double run(const Session::Observer& observer = {}) {
    const Clock::time_point start = Clock::now();
    frame_ ? session_.run(*frame_, results_, observer) : session_.run(tensors_, results_, observer);
    if (detector_) {
      detector_->detect(results_, thresholds_);
    } else {
      for (const Output& output : session_.model().outputs)
        results_.read_output(output, outputs_[output.port.name]);
    }
    return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
  }

 private:
  /// As a camera that delivers RGB at the model's size would.
  void set_picture(const Image& image, Preprocessing steps) {
    steps.color = ColorOrder::kRgb;
    pixels_.resize(std::size_t{3} * steps.width * steps.height);
    ThreadPool pool(1);
    Preprocessor(steps, pool).run(image.frame(), pixels_.data());
    frame_ = Frame::packed(pixels_.data(), steps.width, steps.height,
                           std::ptrdiff_t{3} * steps.width, false);
  }

  Session session_;
  Thresholds thresholds_;
  std::optional<Detector> detector_;
  std::vector<std::uint8_t> pixels_;
  std::optional<Frame> frame_;
  NamedArrays tensors_;
  Results results_;
  NamedArrays outputs_;
};

}  // namespace

ExitStatus bench_command(const RunArguments& arguments, Console& console) {
  Workload workload(load_binary(arguments.binary), arguments);
  for (int i = 0; i < kWarmUps; ++i) workload.run();
  std::vector<double> times;
  double total = 0;
  while (arguments.frames > 0 ? std::ssize(times) < arguments.frames
                              : std::ssize(times) < kFewestFrames || total < 1000 * kSeconds) {
    total += times.emplace_back(workload.run());
  }
  std::ranges::sort(times);
  const double p99 = times[(times.size() * 99 + 99) / 100 - 1];
  const double fps = 1000 * static_cast<double>(times.size()) / total;
  const Session& session = workload.session();
  Json json = {{"device", session.device().name()},
               {"isa", session.device().variant()},
               {"threads", session.threads()},
               {"frames", times.size()},
               {"median_ms", median(times)},
               {"p99_ms", p99},
               {"fps", fps}};
  if (arguments.times_layers) {
    LayerTimes layers(session);
    for (std::size_t i = 0; i < times.size(); ++i)
      layers.measure([&](const Session::Observer& observer) { workload.run(observer); });
    json.update(layers.summarize());
    if (!console.json) print_layer_times(json, console);
  }
  console.print(console.json ? to_text(json)
                             : fmt::format("{} ({}), {} thread{}, {} frames: median {:.2f} ms, p99 "
                                           "{:.2f} ms, {:.1f} frames a second",
                                           session.device().name(), session.device().variant(),
                                           session.threads(), session.threads() == 1 ? "" : "s",
                                           times.size(), median(times), p99, fps));
  return kDone;
}

}  // namespace npu::cli
