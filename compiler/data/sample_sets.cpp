#include "compiler/data/sample_sets.h"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <mutex>

#include "compiler/data/augment.h"
#include "compiler/data/synthetic_text.h"
#include "media/synthetic.h"
#include "runtime/support/error.h"

namespace npu {
namespace {

/// Calibration gets this many altered samples, and as many synthetic ones. The check gets half as
/// many.
constexpr int kMostWidened = 16;
constexpr int kFewestWidened = 4;
constexpr std::int64_t kWidenedMacs = 500'000'000'000;
constexpr std::int64_t kLargestKeptPicture = 1 << 20;
/// The check's widened pictures have other seeds than calibration's.
constexpr int kFirstCheckSeed = 1000;

/// Drawing a picture takes longer than running the model on it, so a small one is kept.
class SyntheticPicture {
 public:
  /// A model that finds or reads text gets pictures of text.
  SyntheticPicture(const Model& model, int seed)
      : width_(model.preprocessing->width),
        height_(model.preprocessing->height),
        seed_(seed),
        is_line_(model.has_task(TaskHead::Task::kText)),
        has_signs_(model.has_task(TaskHead::Task::kTextRegions)) {}

  std::shared_ptr<const Image> get() {
    const std::lock_guard lock(mutex_);
    auto image = kept_ ? kept_ : std::make_shared<const Image>(draw());
    if (std::int64_t{width_} * height_ <= kLargestKeptPicture) kept_ = image;
    return image;
  }

 private:
  [[nodiscard]] Image draw() const {
    if (is_line_) return write_line(width_, height_, seed_).image;
    Image image = synthetic_image(width_, height_, seed_);
    return has_signs_ ? write_signs(std::move(image), seed_).image : image;
  }

  int width_;
  int height_;
  int seed_;
  bool is_line_;
  bool has_signs_;
  std::mutex mutex_;
  std::shared_ptr<const Image> kept_;
};

/// The pixel values that widened pictures span. Empty where the samples are not pictures.
/// The samples of a model with a head surely are, even where they came as numbers.
std::optional<PixelRange> find_pixel_levels(const OwnSamples& own, const InputSpec& spec,
                                            bool has_head, const Workers& workers) {
  if (!spec.picture) return std::nullopt;
  const Preprocessing& steps = *spec.picture;
  const bool is_deep = steps.raw_type == ElementType::kUint16;
  if (!is_deep && (own.are_pixels || own.all.empty())) return PixelRange{0, 255};
  // How many of its 16 bits a sensor uses shows only in the samples and the normalisation.
  PixelRange levels{std::max(steps.mean[0] - std::abs(steps.deviation[0]), 0.0F),
                    std::min(steps.mean[0] + std::abs(steps.deviation[0]), 65535.0F)};
  if (own.all.empty()) return levels.high > 255 ? levels : PixelRange{0, 65535};
  std::vector<PixelSurvey> surveys(own.all.size());
  workers.for_each("", static_cast<int>(surveys.size()), [&](int i, int /*worker*/) {
    surveys[i] = survey_pixels(own.all[i].load().at(spec.ports[0].name), steps);
  });
  for (const auto& [seen, are_whole] : surveys) {
    if (has_head && !steps.takes_deep_pixels() && seen.low > -1 && seen.high > 8 * 255) {
      throw Error(
          fmt::format(
              "the samples reach {:.4g}, but the model will get at most {:.4g} from a picture",
              steps.normalize(seen.high, 0), steps.normalize(255, 0)),
          "If they are pixels that are not normalised, save them as uint8. If the model "
          "takes such values, give its --mean and --std.");
    }
    if (!(are_whole || has_head) || seen.low < -1 || seen.high > (is_deep ? 65536 : 256))
      return std::nullopt;
    levels = {std::min(levels.low, seen.low), std::max(levels.high, seen.high)};
  }
  return is_deep ? levels : PixelRange{0, 255};
}

std::vector<Sample> widen_samples(const std::vector<Sample>& own, const Model& model,
                                  const PixelRange& levels, int count, int first_seed) {
  const InputSpec spec{model.inputs, model.preprocessing};
  std::vector<Sample> widened;
  const std::string& input = spec.ports[0].name;
  for (int i = 0; !own.empty() && i < count; ++i) {
    const Sample& source = own[i * own.size() / count];
    widened.push_back({source.name + ", altered", [=, seed = first_seed + i] {
                         NamedArrays sample = source.load();
                         sample[input] =
                             augment_picture(sample.at(input), *spec.picture, levels, seed);
                         return sample;
                       }});
  }
  // A line has few characters, and each is a result that may change.
  const int drawn = model.has_task(TaskHead::Task::kText) ? 6 * count : count;
  for (int seed = first_seed; seed < first_seed + drawn; ++seed) {
    const auto picture = std::make_shared<SyntheticPicture>(model, seed);
    widened.push_back({fmt::format("synthetic sample {}", seed), [=] {
                         NamedArrays sample = prepare_frame(picture->get()->frame(), spec);
                         stretch_pixels(sample.at(input), *spec.picture, levels);
                         return sample;
                       }});
  }
  return widened;
}

/// The rows of the smallest table that a value indexes. Without one it is 1, as 0 fits most uses.
std::int64_t count_rows_indexed(const Graph& graph, const GraphIndex& links,
                                const std::string& name) {
  std::int64_t rows = 0;
  for (const Node* node : links.consumers(name)) {
    std::int64_t limit = 0;
    const Shape* table = graph.shape(node->inputs[0]);
    if (node->is("Gather") && node->inputs[1] == name && table != nullptr) {
      const std::int64_t axis = node->integer("axis", 0);
      limit = (*table)[axis < 0 ? axis + std::ssize(*table) : axis];
    } else if (node->is_any({"Cast", "Reshape", "Squeeze", "Unsqueeze"})) {
      limit = count_rows_indexed(graph, links, node->outputs[0]);
    }
    if (limit > 1) rows = rows == 0 ? limit : std::min(rows, limit);
  }
  return std::max<std::int64_t>(rows, 1);
}

std::vector<Sample> make_synthetic_tensors(const Graph& graph) {
  const GraphIndex links(graph);
  std::map<std::string, std::int64_t> limits;
  for (const Port& port : graph.inputs)
    limits[port.name] = count_rows_indexed(graph, links, port.name);
  std::vector<Sample> samples;
  samples.reserve(kMostWidened);
  for (int seed = 0; seed < kMostWidened; ++seed) {
    samples.push_back({fmt::format("synthetic sample {}", seed), [=, ports = graph.inputs] {
                         return synthetic_tensors(ports, seed, limits);
                       }});
  }
  return samples;
}

}  // namespace

std::vector<Sample> SampleSet::all() const {
  std::vector<Sample> both = own;
  both.insert(both.end(), widened.begin(), widened.end());
  return both;
}

std::vector<Sample> Samples::for_checking(std::size_t most) const {
  std::vector<Sample> chosen = !check.own.empty()       ? check.own
                               : !check.widened.empty() ? check.widened
                                                        : calibration.widened;
  chosen.resize(std::min(chosen.size(), most));
  return chosen;
}

Samples divide_samples(const OwnSamples& own, const Graph& graph, const Model& model,
                       const Workers& workers) {
  const InputSpec spec{model.inputs, model.preprocessing};
  const std::optional<PixelRange> levels =
      find_pixel_levels(own, spec, model.head.has_value(), workers);
  // Widening makes up for what calibration loses, so pictures are spared sooner than tensors.
  Samples samples{.is_held_out = std::ssize(own.all) >= (levels ? 4 : kFewestSamples),
                  .span_bytes = levels && levels->high == 255};
  samples.are_pixels = samples.span_bytes && (own.are_pixels || own.all.empty());
  for (std::size_t i = 0; i < own.all.size(); ++i) {
    if (!samples.is_held_out || i % 4 != 3) samples.calibration.own.push_back(own.all[i]);
    if (!samples.is_held_out || i % 4 == 3) samples.check.own.push_back(own.all[i]);
  }
  if (levels) {
    const auto count = static_cast<int>(std::clamp<std::int64_t>(
        kWidenedMacs / (count_macs(model) + 1), kFewestWidened, kMostWidened));
    samples.calibration.widened = widen_samples(samples.calibration.own, model, *levels,
                                                own.all.empty() ? kMostWidened : count, 0);
    samples.check.widened =
        widen_samples(samples.check.own, model, *levels, count / 2, kFirstCheckSeed);
  } else if (own.all.empty()) {
    samples.calibration.widened = make_synthetic_tensors(graph);
  }
  return samples;
}

}  // namespace npu
