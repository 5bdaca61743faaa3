#include "compiler/trial/pictures.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "compiler/calibrate/float_model.h"
#include "media/synthetic.h"
#include "runtime/support/rounding.h"

namespace npu {
namespace {

using Series = TrialPictures::Series;

constexpr int kMostPictures = 48;
constexpr int kFewestPictures = 12;
constexpr double kMacsBudget = 6e10;
constexpr double kBytesBudget = 128e6;

/// A picture is scaled, put with its corner at these shares of the input, and then mirrored.
struct Alteration {
  double zoom = 1;
  double left = 0;
  double top = 0;
  double gain = 1;

  [[nodiscard]] Rectangle place(const Preprocessing& steps) const {
    return {static_cast<int>(left * steps.width), static_cast<int>(top * steps.height),
            stretched_side(steps.width, zoom), stretched_side(steps.height, zoom)};
  }
};
/// A box of the whole picture overlaps its moved self by about a half.
constexpr Alteration kMove{0.73, 0.047, 0.221};
constexpr Alteration kDimming{1.08, -0.04, -0.08, 0.7};

Image alter(const Image& image, const Alteration& change, const Preprocessing& steps) {
  const Rectangle place = change.place(steps);
  const Image scaled = to_image(image.frame(), place.width, place.height);
  Image result = image;
  // The edges are drawn out, since a DETR takes a plain border for padding and measures without it.
  for (std::ptrdiff_t y = 0; y < image.height; ++y) {
    const auto row = std::clamp<std::ptrdiff_t>(y - place.y, 0, place.height - 1);
    for (std::ptrdiff_t x = 0; x < image.width; ++x) {
      const auto column = std::clamp<std::ptrdiff_t>(x - place.x, 0, place.width - 1);
      const std::uint8_t* from = &scaled.pixels[3 * (row * place.width + column)];
      std::transform(
          from, from + 3, &result.pixels[3 * (y * image.width + image.width - 1 - x)],
          [&](std::uint8_t value) { return static_cast<std::uint8_t>(value * change.gain); });
    }
  }
  return result;
}

double sum_macs(const Graph& graph) {
  double macs = 0;
  for (const Node& node : graph.nodes) macs += static_cast<double>(count_macs(graph, node));
  return macs;
}

int count_affordable(const Graph& graph) {
  const double macs = 1 + sum_macs(graph);
  double bytes = 1;
  for (const Port& port : graph.outputs) {
    if (const Shape* shape = graph.shape(port.name))
      bytes += 4.0 * static_cast<double>(count_elements(*shape));
  }
  return static_cast<int>(std::clamp<double>(std::min(kMacsBudget / macs, kBytesBudget / bytes),
                                             kFewestPictures, kMostPictures));
}

struct Recovered {
  Image image;
  bool is_in_range = true;
  bool is_whole = true;
};

/// The pixels from which `steps` would make the array, in the array's own colour order.
Recovered recover_pixels(const Array& array, const Preprocessing& steps) {
  Recovered recovered{{steps.width, steps.height}};
  const MapLayout layout{steps.height, steps.width, steps.channels(), steps.channels_last};
  const std::vector<float> values = to_floats(array);
  for (std::int64_t i = 0; i < 3 * layout.pixels(); ++i) {
    const int channel = static_cast<int>(i % 3) % layout.channels;
    const float pixel =
        values[layout.at(i / 3, channel)] * steps.deviation[channel] + steps.mean[channel];
    const float whole = std::floor(pixel + 0.5F);
    recovered.is_in_range = recovered.is_in_range && whole >= 0 && whole <= 255;
    recovered.is_whole = recovered.is_whole && std::abs(pixel - whole) < 0.05F;
    recovered.image.pixels.push_back(static_cast<std::uint8_t>(std::clamp(whole, 0.0F, 255.0F)));
  }
  return recovered;
}

/// The usual normalisation that turns the arrays back into whole pixels. Else arrays from 0 to 1
/// are taken for pixels that were resized as floats.
PictureOptions find_normalization(const std::vector<Array>& arrays, const Preprocessing& input) {
  const auto fits = [&](const PictureOptions& options, bool must_be_whole) {
    return std::ranges::all_of(arrays, [&](const Array& array) {
      const Recovered recovered = recover_pixels(array, complete_preprocessing(input, options));
      return recovered.is_in_range && (recovered.is_whole || !must_be_whole);
    });
  };
  for (const PictureOptions& options : list_normalizations(input.color)) {
    if (fits(options, true)) return options;
  }
  const PictureOptions unit = list_normalizations(input.color)[0];
  return fits(unit, false) ? unit : PictureOptions();
}

}  // namespace

std::vector<PictureOptions> list_normalizations(ColorOrder color) {
  PictureOptions imagenet{{123.675F, 116.28F, 103.53F}, {58.395F, 57.12F, 57.375F}};
  if (color == ColorOrder::kGray) imagenet = {{114.5F}, {57.6F}};
  if (color == ColorOrder::kBgr) {
    std::ranges::reverse(imagenet.mean);
    std::ranges::reverse(imagenet.deviation);
  }
  return {{{0}, {255}}, {{127.5F}, {127.5F}}, imagenet};
}

TrialPictures::TrialPictures(const Graph& graph, const Preprocessing& steps,
                             const PictureOptions& told, const std::vector<SampleSource>& sources,
                             const Workers& workers)
    : graph_(graph), steps_(steps), workers_(workers) {
  if (!sources.empty()) take_samples(told, sources, count_affordable(graph));
  are_real_ = !images_.empty();
  if (are_real_) return;
  images_.resize(kFewestPictures);
  // Drawing takes long at a large size.
  const double scale = std::min(1.0, 640.0 / std::max(steps.width, steps.height));
  workers.for_each("", kFewestPictures, [&](int i, int /*worker*/) {
    const Image drawn =
        synthetic_image(stretched_side(steps.width, scale), stretched_side(steps.height, scale), i);
    images_[i] = to_image(drawn.frame(), steps.width, steps.height);
  });
}

void TrialPictures::take_samples(const PictureOptions& told,
                                 const std::vector<SampleSource>& sources, int count) {
  // Blue first, as an Image has it. Calibration says later what it has to skip.
  Model loader{.inputs = graph_.inputs, .preprocessing = steps_};
  Preprocessing& steps = *loader.preprocessing;
  if (steps.color == ColorOrder::kRgb) steps.color = ColorOrder::kBgr;
  Reporter silent;
  silent.cancellation = workers_.reporter.cancellation;
  const OwnSamples own = load_samples(sources, loader, {workers_.jobs, silent}, count * 3 / 4);
  are_arrays_ = !own.are_pixels;
  were_normalized_ = own.were_normalized;
  const auto load = [&](std::size_t i) { return own.all[i].load().at(graph_.inputs[0].name); };
  if (!were_normalized_ && !told.normalizes()) {
    found_ = find_normalization({load(0), load(own.all.size() - 1)}, steps_);
    if (!found_.normalizes()) return;
    steps = complete_preprocessing(steps_, found_);
  }
  images_.resize(own.all.size());
  workers_.for_each("", static_cast<int>(images_.size()), [&](int i, int /*worker*/) {
    images_[i] = recover_pixels(load(i), steps).image;
  });
}

bool TrialPictures::are_costly() const {
  return sum_macs(graph_) > static_cast<double>(kMostSyntheticMacs);
}

WrittenPicture TrialPictures::write(Series series, int index) const {
  return series == Series::kSigns ? write_signs(images_[index], index)
                                  : write_line(steps_.width, steps_.height, index);
}

Box TrialPictures::moved(const Box& box) const {
  const Box whole = to_box({0, 0, steps_.width, steps_.height});
  const Box placed = Mapping::between(whole, to_box(kMove.place(steps_)))(box);
  return {whole.right - placed.right, placed.top, whole.right - placed.left, placed.bottom};
}

Image TrialPictures::make(Series series, int index) const {
  if (series == Series::kPlain) return images_[index];
  if (series >= Series::kSigns) return write(series, index).image;
  return alter(images_[index],
               series == Series::kMoved    ? kMove
               : series == Series::kDimmed ? kDimming
                                           : Alteration(),
               steps_);
}

const std::vector<NamedArrays>& TrialPictures::run(const Preprocessing& steps, Series series,
                                                   std::vector<std::string> names) {
  std::ranges::sort(names);  // So that all who ask for the same values share their runs.
  const std::string key = describe(steps) + (is_quick_ ? ", quickly" : "");
  if (std::exchange(last_steps_, key) != key) runs_.clear();
  std::vector<NamedArrays>& runs = runs_[{series, names}];
  if (!runs.empty()) return runs;
  InputSpec spec{graph_.inputs, steps};
  if (are_arrays_ && steps.color == ColorOrder::kRgb) spec.picture->color = ColorOrder::kBgr;
  // A picture of signs has several lines.
  int count = static_cast<int>(images_.size());
  if (series >= Series::kSigns)
    count = series == Series::kLines ? kMostPictures : std::min(count, kFewestPictures);
  if (is_quick_) count = divide_up(count, 3);
  std::vector<Sample> samples;
  samples.reserve(count);
  for (int i = 0; i < count; ++i)
    samples.push_back(
        {"a trial's picture", [&, i] { return prepare_frame(make(series, i).frame(), spec); }});
  runs.resize(count);
  run_float_model(graph_, names, samples, "", workers_,
                  [&](int i, NamedArrays& values) { runs[i] = std::move(values); });
  return runs;
}

}  // namespace npu
