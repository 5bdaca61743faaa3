#include "cli/commands.h"
#include "media/draw.h"
#include "media/own_files.h"
#include "media/tensor_files.h"
#include "media/video.h"
#include "runtime/detections/json_line.h"
#include "runtime/engine/model_source.h"
#include "runtime/heads/outputs.h"
#include "runtime/support/files.h"
#include "runtime/tracking/tracked_results.h"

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
  Runner(ModelSource& source, const RunArguments& arguments, const std::vector<InputFile>& files,
         Console& console)
      : console_(console),
        source_(source),
        arguments_(arguments),
        classes_{.is_multi_label = arguments.is_multi_label},
        history_(arguments.reuses ? Reuse::kLossy : Reuse::kExact),
        tensors_(arguments.tensors, files),
        drawings_(arguments.draw, files) {
    if (source_.stage() != Stage::kSearching) follow_model();
  }

  /// Returns whether the file could be read. A failure to write is thrown.
  bool run(const InputFile& file) {
    is_writing_ = false;
    const bool is_video = file.kind == InputFile::Kind::kVideo;
    if (is_video) history_.forget();
    // Pictures count as the frames of one camera.
    if (arguments_.tracks && (is_video || was_video_ || !tracks_)) tracks_.emplace();
    was_video_ = is_video;
    try {
      if (is_video) {
        run_video(file.path);
      } else if (file.kind == InputFile::Kind::kPicture) {
        const Image image = read_image(file.path, source_.model().preprocessing);
        run_frame(image.frame(), {.file = file.path.string()}, file.path.stem().string());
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
  /// Is called whenever the model may have changed.
  void follow_model() {
    for (const std::string& warning : source_.take_warnings()) console_.warn(warning);
    if (source_.calibrates() && std::exchange(stage_, source_.stage()) != source_.stage())
      console_.inform(describe_stage(source_.stage()));
    const std::shared_ptr<const Model>& model = source_.pool()->engine().model;
    if (model == model_) return;
    thresholds_ = arguments_.thresholds(model->thresholds);
    shows_output_ = drawings_ && !model->gives_detections() && find_output_picture(*model);
    // Without a head there are no boxes, and the detector says what to ask for instead.
    if (model->head || (!shows_output_ && (!tensors_ || drawings_))) detector_.emplace(model);
    if (drawings_ && !shows_output_ && !draw_) draw_ = make_drawing();
    model_ = model;
  }

  template <typename Input>
  void infer(const Input& input, const LineSource& line) {
    follow_model();
    if (tracks_) tracks_->move_to(line.frame ? *line.frame : stills_++, line.pts);
    source_.pool()->take_turn({}, [&](Stream& stream) {
      stream.continue_from(was_video_ || arguments_.reuses ? &history_ : nullptr);
      if (!tensors_)
        stream.skip_boxes_up_to(tracks_ ? tracks_->least_score(thresholds_) : thresholds_.score);
      stream.run(input, results_);
    });
  }

  void run_frame(const Frame& frame, const LineSource& line, const std::string& stem) {
    source_.observe(frame);
    source_.require_ready(!tensors_);
    infer(frame, line);
    report(line, stem, &frame);
  }

  void run_video(const std::filesystem::path& path) {
    const auto video = open_video(path);
    std::int64_t count = 0;
    for (; video->advance(); ++count) {
      if (count % arguments_.every != 0) continue;
      run_frame(video->frame(), {.frame = count, .pts = video->time(), .file = path.string()},
                fmt::format("{}_{:06}", path.stem().string(), count));
    }
    video->require_whole(path.string(), count);
  }

  void run_tensors(const InputFile& file) {
    const std::string stem = file.path.stem().string();
    const InputSpec spec{source_.model().inputs, source_.model().preprocessing};
    const auto run_one = [&](const NamedArrays& sample, const std::string& name) {
      infer(sample, {});
      report({.file = file.path.string()}, name, nullptr);
    };
    if (file.kind == InputFile::Kind::kRaw) {
      run_one(read_raw_frame(file.path, spec), stem);
      return;
    }
    SampleFile samples(file.path, spec);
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
      annotations = tracks_ ? tracks_->detect(*detector_, results_, thresholds_, classes_, frame)
                            : detector_->annotate_all(results_, thresholds_, classes_);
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
  ModelSource& source_;
  const RunArguments& arguments_;
  std::shared_ptr<const Model> model_;
  std::optional<Stage> stage_;
  Thresholds thresholds_;
  ClassChoice classes_;
  History history_;
  bool was_video_ = false;
  std::optional<TrackedResults> tracks_;
  std::int64_t stills_ = 0;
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
  ModelSource source(ModelFile::read(arguments.binary), arguments.compile_options,
                     arguments.engine);
  const std::vector<InputFile> files = list_input_files(arguments.inputs, console);
  Runner runner(source, arguments, files, console);
  int failures = 0;
  for (const InputFile& file : files) failures += runner.run(file) ? 0 : 1;
  if (failures > 0 && files.size() > 1) {
    console.warn(fmt::format("{} of {} inputs could not be read; the others were run", failures,
                             files.size()));
  }
  if (source.wait({})) {
    console.inform("waiting for the compiler, so that the next run starts in integers");
    source.finish();
  }
  for (const std::string& warning : source.take_warnings()) console.warn(warning);
  return failures > 0 ? kFailed : kDone;
}

}  // namespace npu::cli
