#include "compiler/data/samples.h"

#include <algorithm>
#include <cmath>
#include <memory>

#include "compiler/data/input_files.h"
#include "compiler/data/video.h"
#include "runtime/session/picture_input.h"
#include "runtime/support/error.h"

namespace npu {
namespace {

/// More change the ranges and the rounding by less than can be measured.
constexpr std::int64_t kMostSamples = 128;
constexpr std::int64_t kMostBytesHeld = std::int64_t{640} << 20;
/// About a minute of the float model on one core.
constexpr std::int64_t kMostMacs = 2'000'000'000'000;

const Preprocessing& require_picture_input(const InputSpec& spec) {
  if (spec.picture) return *spec.picture;
  throw Error("the model takes tensors, not pictures",
              "Give .npy or .npz files of what it takes, keyed by the inputs' names.");
}

std::vector<std::uint8_t> prepare_pixels(const Frame& frame, const InputSpec& spec) {
  ThreadPool pool(1);
  Preprocessor preprocessor(require_picture_input(spec), pool);
  std::vector<std::uint8_t> pixels(count_elements(spec.ports[0].shape));
  preprocessor.run(frame, pixels.data());
  return pixels;
}

NamedArrays from_pixels(const std::vector<std::uint8_t>& pixels, const InputSpec& spec) {
  NamedArrays sample;
  normalize_pixels(require_picture_input(spec), spec.ports[0], pixels.data(),
                   sample[spec.ports[0].name]);
  return sample;
}

/// Whether an index is among `wanted` that are spread evenly over `count`.
bool is_chosen(std::int64_t index, std::int64_t count, std::int64_t wanted) {
  return count <= wanted || index * wanted % count < wanted;
}

void require_finite(const NamedArrays& sample, const std::string& name) {
  for (const auto& [input, array] : sample) {
    const auto is_finite = [](float value) { return std::isfinite(value); };
    if (array.type != ElementType::kFloat32 || std::ranges::all_of(array.as<float>(), is_finite))
      continue;
    throw Error(fmt::format("\"{}\" holds a value that is not finite", name),
                "Calibrate on real inputs.");
  }
}

/// Reads one file's share of the samples.
struct FileLoader {
  std::shared_ptr<const InputSpec> spec;
  std::int64_t wanted;
  std::vector<Sample> samples{};
  std::string assumption{};
  bool are_pixels = true;

  void add_video(const std::filesystem::path& path) {
    std::int64_t count = 0;
    for (VideoReader counter(path); counter.advance();) ++count;
    if (count == 0)
      throw Error(fmt::format("\"{}\" has no frames", path.string()), "Give another video.");
    VideoReader video(path);
    for (std::int64_t i = 0; video.advance(); ++i) {
      if (!is_chosen(i, count, wanted)) continue;
      const Frame frame = video.frame();
      const std::string name = fmt::format("{}, frame {}", path.string(), i);
      if (is_raw_frame(frame, require_picture_input(*spec))) {
        are_pixels = false;
        const auto sample = std::make_shared<NamedArrays>(prepare_frame(frame, *spec));
        samples.push_back({name, [sample] { return *sample; }});
        continue;
      }
      const auto pixels = std::make_shared<std::vector<std::uint8_t>>(prepare_pixels(frame, *spec));
      samples.push_back({name, [pixels, spec = spec] { return from_pixels(*pixels, *spec); }});
    }
  }

  void add_arrays(const std::filesystem::path& path) {
    SampleFile file(path, *spec);
    for (std::int64_t i = 0; i < file.count(); ++i) {
      const auto sample = std::make_shared<NamedArrays>(file.read());
      if (!is_chosen(i, file.count(), wanted)) continue;
      require_finite(*sample, path.string());
      samples.push_back(
          {file.count() == 1 ? path.string() : fmt::format("{}[{}]", path.string(), i),
           [sample] { return *sample; }});
    }
    assumption = file.assumption();
  }

  void add(const InputFile& file) {
    are_pixels = file.kind <= InputFile::Kind::kVideo;
    if (file.kind == InputFile::Kind::kVideo) {
      add_video(file.path);
    } else if (file.kind == InputFile::Kind::kArrays) {
      add_arrays(file.path);
    } else {
      add_frame(file);
    }
  }

  void add_frame(const InputFile& file) {
    const auto load = [file, spec = spec] {
      return file.kind == InputFile::Kind::kRaw
                 ? read_raw_frame(file.path, *spec)
                 : prepare_frame(read_image(file.path, spec->picture).frame(), *spec);
    };
    require_finite(load(), file.path.string());
    if (are_pixels && spec->picture->takes_deep_pixels())
      are_pixels = !read_image(file.path, spec->picture).has_16_bits;
    samples.push_back({file.path.string(), load});
  }
};

std::int64_t count_wanted(const InputSpec& spec, std::int64_t macs,
                          const std::vector<InputFile>& files) {
  std::int64_t bytes = 1;
  for (const Port& port : spec.ports) bytes += count_elements(port.shape);
  if (std::ranges::count(files, InputFile::Kind::kArrays, &InputFile::kind) > 0 ||
      (spec.picture && spec.picture->takes_deep_pixels()))
    bytes *= sizeof(float);
  const std::int64_t affordable = std::max<std::int64_t>(kMostMacs / (macs + 1), 32);
  return std::clamp<std::int64_t>(std::min(kMostBytesHeld / bytes, affordable), kFewestSamples,
                                  kMostSamples);
}

}  // namespace

NamedArrays prepare_frame(const Frame& frame, const InputSpec& spec) {
  const Preprocessing& steps = require_picture_input(spec);
  if (!is_raw_frame(frame, steps)) return from_pixels(prepare_pixels(frame, spec), spec);
  NamedArrays sample;
  normalize_raw_frame(steps, spec.ports[0], frame, sample[spec.ports[0].name]);
  return sample;
}

OwnSamples load_samples(const std::filesystem::path& path, const InputSpec& spec, std::int64_t macs,
                        const Workers& workers, std::optional<int> calibration_size) {
  const InputFiles found = list_input_files(path);
  std::int64_t wanted = count_wanted(spec, macs, found.files);
  if (calibration_size) {
    const std::int64_t with_held_out =
        *calibration_size + (*calibration_size - std::int64_t{1}) / 3;
    wanted = std::clamp<std::int64_t>(with_held_out, kFewestSamples, wanted);
  }
  std::vector<InputFile> files;
  for (std::int64_t i = 0; i < std::ssize(found.files); ++i) {
    if (is_chosen(i, std::ssize(found.files), wanted)) files.push_back(found.files[i]);
  }
  std::vector loaders(files.size(),
                      FileLoader{std::make_shared<InputSpec>(spec), wanted / std::ssize(files)});
  std::vector<std::optional<Error>> failures(files.size());
  workers.for_each("read samples", static_cast<int>(files.size()), [&](int i, int /*worker*/) {
    try {
      loaders[i].add(files[i]);
    } catch (const Error& error) {
      failures[i] = error;
    }
  });

  OwnSamples samples{.are_pixels = true};
  std::vector<Error> errors;
  std::string assumption;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (const std::optional<Error>& failure = failures[i]) {
      errors.push_back(*failure);
      workers.reporter.detail(fmt::format("skipped: {}", failure->what()));
      continue;
    }
    samples.all.insert(samples.all.end(), loaders[i].samples.begin(), loaders[i].samples.end());
    samples.are_pixels = samples.are_pixels && loaders[i].are_pixels;
    if (assumption.empty()) assumption = loaders[i].assumption;
  }
  if (samples.all.empty()) throw Error(errors.at(0).what(), errors.at(0).advice());
  if (!assumption.empty()) workers.reporter.warn(assumption);
  if (!errors.empty()) {
    workers.reporter.warn(fmt::format("skipped {} of {} files that cannot be used. The first: {}",
                                      errors.size(), files.size(), errors[0].what()));
  }
  workers.reporter.inform(fmt::format(
      "{} samples from {} file{}{}", samples.all.size(), found.files.size(),
      found.files.size() == 1 ? "" : "s",
      found.ignored == 0 ? "" : fmt::format("; {} of other kinds ignored", found.ignored)));
  return samples;
}

}  // namespace npu
