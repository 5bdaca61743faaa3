#include "cli/commands.h"
#include "cli/draw.h"
#include "media/own_files.h"
#include "media/tensor_files.h"
#include "media/video.h"
#include "runtime/detections/json_line.h"
#include "runtime/engine/stream.h"
#include "runtime/format/binary.h"
#include "runtime/heads/detector.h"
#include "runtime/support/files.h"

namespace npu::cli {
namespace {

class Runner {
 public:
  Runner(const std::shared_ptr<const Model>& model, const RunArguments& arguments,
         const std::vector<InputFile>& files, Console& console)
      : console_(console),
        spec_{model->inputs, model->preprocessing},
        thresholds_(arguments.thresholds(model->thresholds)),
        classes_{.is_multi_label = arguments.is_multi_label},
        stream_(model, arguments.engine),
        tensors_(arguments.tensors, files),
        drawings_(arguments.draw, files) {
    // Without a head there are no boxes, and the detector says what to ask for instead.
    if (model->head || !tensors_ || drawings_) detector_.emplace(model);
    if (drawings_) draw_ = make_drawing();
    if (!tensors_) stream_.skip_boxes_up_to(thresholds_.score);
  }

  /// Returns whether the file could be read. A failure to write is thrown.
  bool run(const InputFile& file) {
    is_writing_ = false;
    try {
      if (file.kind == InputFile::Kind::kVideo) {
        run_video(file.path);
      } else if (file.kind == InputFile::Kind::kPicture) {
        const Image image = read_image(file.path, spec_.picture);
        const Frame frame = image.frame();
        stream_.run(frame, results_);
        report({.file = file.path.string()}, file.path.stem().string(), &frame);
      } else {
        run_tensors(file);
      }
      return true;
    } catch (const Error& error) {
      if (is_writing_) throw;
      console_.fail(error);
      return false;
    }
  }

 private:
  void run_video(const std::filesystem::path& path) {
    const auto video = open_video(path);
    std::int64_t count = 0;
    for (; video->advance(); ++count) {
      const Frame frame = video->frame();
      stream_.run(frame, results_);
      report({.frame = count, .pts = video->time(), .file = path.string()},
             fmt::format("{}_{:06}", path.stem().string(), count), &frame);
    }
    if (count == 0)
      throw Error(fmt::format("\"{}\" has no frames that can be decoded", path.string()),
                  "Copy it again.");
    if (const std::string damage = video->describe_damage(); !damage.empty()) {
      throw Error(
          fmt::format("\"{}\" {}", path.string(), damage),
          fmt::format("Copy it again. The {} frames that could be decoded were run.", count));
    }
  }

  void run_tensors(const InputFile& file) {
    const std::string stem = file.path.stem().string();
    const auto run_one = [&](const NamedArrays& sample, const std::string& name) {
      stream_.run(sample, results_);
      report({.file = file.path.string()}, name, nullptr);
    };
    if (file.kind == InputFile::Kind::kRaw) {
      run_one(read_raw_frame(file.path, spec_), stem);
      return;
    }
    SampleFile samples(file.path, spec_);
    for (std::int64_t i = 0; i < samples.count(); ++i) {
      run_one(samples.read(), samples.count() == 1 ? stem : fmt::format("{}_{:06}", stem, i));
    }
    if (!samples.assumption().empty()) console_.warn(samples.assumption());
  }

  void report(const LineSource& source, const std::string& stem, const Frame* frame) {
    is_writing_ = true;
    if (tensors_) write_npz(tensors_.claim(stem, ".npz"), model_outputs(results_));
    if (detector_) {
      std::vector<Annotation> annotations;
      for (const Detection& each : detector_->detect(results_, thresholds_, classes_))
        annotations.push_back(detector_->annotate(results_, each, stream_.model().labels));
      if (draw_ && frame != nullptr) {
        Image image = to_image(*frame, frame->width(), frame->height());
        draw_(annotations, image);
        write_file(drawings_.claim(stem, ".jpg"), encode_jpeg(image));
      }
      console_.print(
          json_line(source, results_.fit.source_width, results_.fit.source_height, annotations));
    }
    is_writing_ = false;
  }

  Console& console_;
  InputSpec spec_;
  Thresholds thresholds_;
  ClassChoice classes_;
  Stream stream_;
  Results results_;
  OutputFolder tensors_;
  OutputFolder drawings_;
  std::optional<Detector> detector_;
  DrawAnnotations draw_;
  bool is_writing_ = false;
};

}  // namespace

ExitStatus run_command(const RunArguments& arguments, Console& console) {
  const std::shared_ptr<const Model> model = load_binary(arguments.binary);
  const std::vector<InputFile> files = list_input_files(arguments.inputs, console);
  Runner runner(model, arguments, files, console);
  int failures = 0;
  for (const InputFile& file : files) failures += runner.run(file) ? 0 : 1;
  if (failures > 0 && files.size() > 1) {
    console.warn(fmt::format("{} of {} inputs could not be read; the others were run", failures,
                             files.size()));
  }
  return failures > 0 ? kFailed : kDone;
}

}  // namespace npu::cli
