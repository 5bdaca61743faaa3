#include "compiler/data/samples.h"

#include <algorithm>
#include <cmath>
#include <memory>

#include "compiler/data/data_set.h"
#include "media/image.h"
#include "media/video.h"
#include "runtime/engine/picture_input.h"
#include "runtime/support/error.h"

namespace npu {
namespace {

/// More samples change the ranges and the rounding by less than can be measured.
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
  ThreadTeam team(1);
  Preprocessor preprocessor(require_picture_input(spec), team);
  std::vector<std::uint8_t> pixels(count_elements(spec.ports[0].shape));
  preprocessor.run(frame, pixels.data());
  return pixels;
}

NamedArrays to_inputs(const std::vector<std::uint8_t>& pixels, const InputSpec& spec) {
  NamedArrays sample;
  normalize_pixels(require_picture_input(spec), spec.ports[0], pixels.data(),
                   sample[spec.ports[0].name]);
  add_other_inputs(*spec.picture, spec.ports, sample);
  return sample;
}

/// Whether an index is one of `wanted` indices that are spread evenly over `count`.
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

/// Reads one source's share of the samples.
struct SourceLoader {
  std::shared_ptr<const InputSpec> spec;
  std::int64_t wanted;
  const Reporter& reporter;
  std::vector<Sample> samples{};
  std::string assumption{};
  bool are_pixels = true;
  bool were_normalized = true;

  void add_frame(const Frame& frame, const std::string& name) {
    if (is_raw_frame(frame, require_picture_input(*spec))) {
      are_pixels = false;
      const auto sample = std::make_shared<NamedArrays>(prepare_frame(frame, *spec));
      samples.push_back({name, [sample] { return *sample; }});
      return;
    }
    samples.push_back(from_pixels(name, prepare_pixels(frame, *spec), *spec));
  }

  void add_video(const std::filesystem::path& path) {
    std::int64_t count = 0;
    for (const auto counter = open_video(path); counter->advance(); ++count)
      reporter.check_cancelled();
    if (count == 0)
      throw Error(fmt::format("\"{}\" has no frames", path.string()), "Give another video.");
    const auto video = open_video(path);
    for (std::int64_t i = 0; video->advance(); ++i) {
      reporter.check_cancelled();
      if (is_chosen(i, count, wanted))
        add_frame(video->frame(), fmt::format("{}, frame {}", path.string(), i));
    }
  }

  void add_arrays(std::map<std::string, ArrayReader> readers, const std::string& name) {
    are_pixels = false;
    SampleFile file(std::move(readers), name, *spec);
    for (std::int64_t i = 0; i < file.count(); ++i) {
      reporter.check_cancelled();
      const auto sample = std::make_shared<NamedArrays>(file.read());
      if (!is_chosen(i, file.count(), wanted)) continue;
      require_finite(*sample, name);
      samples.push_back({file.count() == 1 ? name : fmt::format("{}[{}]", name, i),
                         [sample] { return *sample; }});
    }
    assumption = file.assumption();
    were_normalized = file.held_pixels();
  }

  void add_still(const InputFile& file) {
    if (file.kind != InputFile::Kind::kRaw) {
      add_frame(read_image(file.path, spec->picture).frame(), file.path.string());
      return;
    }
    const auto load = [=, spec = spec] { return read_raw_frame(file.path, *spec); };
    require_finite(load(), file.path.string());
    are_pixels = false;
    samples.push_back({file.path.string(), load});
  }

  /// `name` stands for a source in memory.
  void add(const SampleSource& source, const std::string& name) {
    if (const auto* frame = std::get_if<Frame>(&source)) {
      add_frame(*frame, name);
    } else if (const auto* views = std::get_if<NamedViews>(&source)) {
      std::map<std::string, ArrayReader> readers;
      for (const auto& [input, view] : *views) readers.try_emplace(input, view, name);
      add_arrays(std::move(readers), name);
    } else if (const auto& file = std::get<InputFile>(source); holds_arrays(source)) {
      add_arrays(open_arrays(file.path), file.path.string());
    } else {
      file.kind == InputFile::Kind::kVideo ? add_video(file.path) : add_still(file);
    }
  }
};

std::int64_t count_wanted(const InputSpec& spec, std::int64_t macs,
                          const std::vector<SampleSource>& sources) {
  std::int64_t bytes = 1;
  for (const Port& port : spec.ports) bytes += count_elements(port.shape);
  if (std::ranges::any_of(sources, holds_arrays) ||
      (spec.picture && spec.picture->takes_deep_pixels()))
    bytes *= sizeof(float);
  const std::int64_t affordable = std::max<std::int64_t>(kMostMacs / (macs + 1), 32);
  return std::clamp<std::int64_t>(std::min(kMostBytesHeld / bytes, affordable), kFewestSamples,
                                  kMostSamples);
}

}  // namespace

bool holds_arrays(const SampleSource& source) {
  const auto* file = std::get_if<InputFile>(&source);
  return file != nullptr ? file->kind == InputFile::Kind::kArrays
                         : std::holds_alternative<NamedViews>(source);
}

Sample from_pixels(const std::string& name, std::vector<std::uint8_t> pixels,
                   const InputSpec& spec) {
  const auto held = std::make_shared<const std::vector<std::uint8_t>>(std::move(pixels));
  return {name, [held, spec] { return to_inputs(*held, spec); }, held};
}

NamedArrays prepare_frame(const Frame& frame, const InputSpec& spec) {
  const Preprocessing& steps = require_picture_input(spec);
  if (!is_raw_frame(frame, steps)) return to_inputs(prepare_pixels(frame, spec), spec);
  NamedArrays sample;
  normalize_raw_frame(steps, spec.ports[0], frame, sample[spec.ports[0].name]);
  add_other_inputs(*spec.picture, spec.ports, sample);
  return sample;
}

std::vector<SampleSource> list_sources(const std::filesystem::path& path, Reporter& reporter) {
  if (path.empty()) return {};
  const std::vector<InputFile> files = list_input_files(
      is_data_set(path) ? DataSet(path).find_pictures({"train", "val"}) : std::vector{path},
      reporter);
  return {files.begin(), files.end()};
}

OwnSamples load_samples(const std::vector<SampleSource>& sources, const Model& model,
                        const Workers& workers, std::optional<int> calibration_size) {
  const auto spec = std::make_shared<const InputSpec>(InputSpec{model.inputs, model.preprocessing});
  std::int64_t wanted = count_wanted(*spec, count_macs(model), sources);
  if (calibration_size) {
    const std::int64_t with_held_out =
        *calibration_size + (*calibration_size - std::int64_t{1}) / 3;
    wanted = std::clamp<std::int64_t>(with_held_out, kFewestSamples, wanted);
  }
  std::vector<std::int64_t> chosen;
  for (std::int64_t i = 0; i < std::ssize(sources); ++i) {
    if (is_chosen(i, std::ssize(sources), wanted)) chosen.push_back(i);
  }
  std::vector loaders(chosen.size(),
                      SourceLoader{spec, wanted / std::ssize(chosen), workers.reporter});
  std::vector<std::optional<Error>> failures(chosen.size());
  workers.for_each("read samples", static_cast<int>(chosen.size()), [&](int i, int /*worker*/) {
    try {
      loaders[i].add(sources[chosen[i]], fmt::format("sample {}", chosen[i]));
    } catch (const Error& error) {
      if (!std::holds_alternative<InputFile>(sources[chosen[i]])) throw;
      failures[i] = error;
    }
  });

  OwnSamples samples{.are_pixels = true};
  std::vector<Error> errors;
  std::string assumption;
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    if (const std::optional<Error>& failure = failures[i]) {
      errors.push_back(*failure);
      workers.reporter.detail(fmt::format("skipped: {}", failure->what()));
      continue;
    }
    samples.all.insert(samples.all.end(), loaders[i].samples.begin(), loaders[i].samples.end());
    samples.are_pixels = samples.are_pixels && loaders[i].are_pixels;
    samples.were_normalized = samples.were_normalized || loaders[i].were_normalized;
    if (assumption.empty()) assumption = loaders[i].assumption;
  }
  if (samples.all.empty()) throw Error(errors.at(0).what(), errors.at(0).advice());
  if (!assumption.empty()) workers.reporter.warn(assumption);
  if (!errors.empty()) {
    workers.reporter.warn(fmt::format("skipped {} of {} files that cannot be used. The first: {}",
                                      errors.size(), chosen.size(), errors[0].what()));
  }
  workers.reporter.inform(
      fmt::format("{} samples from {}", samples.all.size(),
                  std::holds_alternative<InputFile>(sources[0])
                      ? fmt::format("{} file{}", sources.size(), sources.size() == 1 ? "" : "s")
                      : "memory"));
  return samples;
}

}  // namespace npu
