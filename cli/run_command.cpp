#include "cli/commands.h"
#include "cli/draw.h"
#include "media/own_files.h"
#include "media/tensor_files.h"
#include "media/video.h"
#include "runtime/detections/json_line.h"
#include "runtime/engine/stream.h"
#include "runtime/format/binary.h"
#include "runtime/heads/detector.h"
#include "runtime/heads/outputs.h"
#include "runtime/support/files.h"

namespace npu::cli {
namespace {

/// The picture that the model has given, without the letterbox's padding, at the source's size.
Image show_output(const Results& results) {
  const OutputPicture picture = read_output_picture(results);
  const Preprocessing& layout = picture.layout;
  const Preprocessing& input = results.model()->preprocessing.value();
  const double deepest = layout.raw_type == ElementType::kUint16 ? layout.deviation[0] : 255;
  Image image{layout.width, layout.height};
  for (std::int64_t i = 0; i < std::int64_t{3} * layout.width * layout.height; ++i) {
    const auto blue_first = static_cast<int>(i % 3);
    const int channel =
        layout.color == ColorOrder::kRgb ? 2 - blue_first : blue_first % layout.channels();
    const double pixel = picture.pixel(i / 3, channel) * 255 / std::max(deepest, 255.0) + 0.5;
    image.pixels.push_back(static_cast<std::uint8_t>(pixel > 0 ? std::min(pixel, 255.0) : 0));
  }
  const Rectangle seen = visible_part(input, results.fit);
  const auto scaled = [](std::int64_t place, int side, int input_side) {
    return static_cast<int>(place * side / input_side);
  };
  Frame frame = image.frame();
  frame.area = {scaled(seen.x, layout.width, input.width),
                scaled(seen.y, layout.height, input.height),
                std::max(scaled(seen.width, layout.width, input.width), 1),
                std::max(scaled(seen.height, layout.height, input.height), 1)};
  // A model that enlarges its picture keeps its pixels.
  const double growth = std::max(1.0 * layout.width / input.width, 1.0);
  const Fit& fit = results.fit;
  const auto side = [&](int pixels, int from, int to) {
    return std::max(scaled(pixels, to, from), growth > 1 ? stretched_side(pixels, growth) : 1);
  };
  return to_image(frame, side(seen.width, fit.placed.width, fit.source_width),
                  side(seen.height, fit.placed.height, fit.source_height));
}

class Runner {
 public:
  Runner(const std::shared_ptr<const Model>& model, const RunArguments& arguments,
         const std::vector<InputFile>& files, Console& console)
      : console_(console),
        spec_{model->inputs, model->preprocessing},
        thresholds_(arguments.thresholds(model->thresholds)),
        classes_{.is_multi_label = arguments.is_multi_label},
        stream_(model, arguments.engine),
        history_(arguments.reuses ? Reuse::kLossy : Reuse::kExact),
        pictures_are_frames_(arguments.reuses),
        tensors_(arguments.tensors, files),
        drawings_(arguments.draw, files) {
    shows_output_ = drawings_ && !model->gives_detections() && find_output_picture(*model);
    // Without a head there are no boxes, and the detector says what to ask for instead.
    if (model->head || (!shows_output_ && (!tensors_ || drawings_))) detector_.emplace(model);
    if (drawings_ && !shows_output_) draw_ = make_drawing();
    if (!tensors_) stream_.skip_boxes_up_to(thresholds_.score);
  }

  /// Returns whether the file could be read. A failure to write is thrown.
  bool run(const InputFile& file) {
    is_writing_ = false;
    const bool is_video = file.kind == InputFile::Kind::kVideo;
    if (is_video) history_.forget();
    stream_.continue_from(is_video || pictures_are_frames_ ? &history_ : nullptr);
    try {
      if (is_video) {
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
    if (shows_output_)
      write_file(drawings_.claim(stem, ".jpg"), encode_jpeg(show_output(results_)));
    std::vector<Annotation> annotations;
    if (detector_) {
      for (const Detection& each : detector_->detect(results_, thresholds_, classes_))
        annotations.push_back(detector_->annotate(results_, each, stream_.model().labels));
    }
    if (draw_ && frame != nullptr) {
      Image image = to_image(*frame, frame->width(), frame->height());
      draw_(annotations, image);
      write_file(drawings_.claim(stem, ".jpg"), encode_jpeg(image));
    }
    if (detector_ || shows_output_) {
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
  History history_;
  bool pictures_are_frames_;
  Results results_;
  OutputFolder tensors_;
  OutputFolder drawings_;
  std::optional<Detector> detector_;
  DrawAnnotations draw_;
  bool shows_output_ = false;  ///< Whether --draw gets the picture that the model gives.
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
