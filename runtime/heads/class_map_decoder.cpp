// A class for each pixel, or a matte, as one detection with a mask for each class that is present.
#include <algorithm>
#include <limits>
#include <map>

#include "runtime/detections/suppression.h"
#include "runtime/format/limits.h"
#include "runtime/heads/decoder.h"
#include "runtime/heads/output_map.h"
#include "runtime/support/rounding.h"

namespace npu {
namespace {

/// A class's score is its mean probability on every so many of its pixels, since a softmax on each
/// would take longer than many a model.
constexpr int kScoredPixelStep = 17;

/// A cell is a class.
class ClassMapDecoder final : public HeadDecoder {
 public:
  ClassMapDecoder(const Model& model, const TaskHead& head)
      : map_(model, head),
        is_matte_(head.task == TaskHead::Task::kMatte),
        half_(head.gives_logits ? 0 : 0.5F) {}

  void find_candidates(const Results& results, float threshold,
                       std::vector<Candidate>& candidates) override {
    regions_.clear();
    if (!map_.read(results)) return;
    const MapLayout& layout = map_.layout();
    classes_.resize(layout.pixels());
    for (int pixel = 0; pixel < std::ssize(classes_); ++pixel) classes_[pixel] = classify(pixel);
    for (int y = 0; y < layout.height; ++y) {
      const int* row = &classes_[std::size_t{1} * y * layout.width];
      for (int x = 0, end = 0; x < layout.width; x = end) {
        while (end < layout.width && row[end] == row[x]) ++end;
        if (row[x] >= 0) add_run(row[x], {x, y, end - x, 1});
      }
    }
    for (const auto& [class_id, region] : regions_) {
      const auto score = static_cast<float>(region.sum / region.scored);
      if (score > threshold) candidates.push_back({std::min(score, 1.0F), class_id, class_id});
    }
  }

  [[nodiscard]] Box box(const Results& /*results*/, int cell) const override {
    return map_.to_input()(regions_.at(cell).hull);
  }

  void add_details(const Results& /*results*/, Annotation& annotation) const override {
    const MapLayout& layout = map_.layout();
    const int class_id = annotation.detection.cell;
    const Box& hull = regions_.at(class_id).hull;
    // With a pixel to spare on each side, to interpolate from.
    const Box area = intersect({hull.left - 1, hull.top - 1, hull.right + 1, hull.bottom + 1},
                               to_box({0, 0, layout.width, layout.height}));
    const Rectangle part{static_cast<int>(area.left), static_cast<int>(area.top),
                         static_cast<int>(area.width()), static_cast<int>(area.height())};
    const auto leads = std::make_shared<std::vector<float>>();
    for (int y = part.y; y < std::min(part.y + part.height, layout.height); ++y) {
      for (int x = part.x; x < std::min(part.x + part.width, layout.width); ++x)
        leads->push_back(lead(y * layout.width + x, class_id));
    }
    leads->resize(std::size_t{1} * part.width * part.height);
    annotation.mask = Mask{map_.to_input()(area), part.width, part.height, leads};
  }

 private:
  struct Region {
    explicit Region(const Box& first) : hull(first) {}

    Box hull;  ///< In the map's pixels.
    int pixels = 0;
    int scored = 0;
    double sum = 0;
  };

  void add_run(int class_id, const Rectangle& run) {
    Region& region = regions_.try_emplace(class_id, to_box(run)).first->second;
    region.hull = unite(region.hull, to_box(run));
    for (int i = round_up(region.pixels, kScoredPixelStep) - region.pixels; i < run.width;
         i += kScoredPixelStep) {
      const int pixel = run.y * map_.layout().width + run.x + i;
      region.sum += holds_numbers() ? 1 : map_.probabilities(pixel)[class_id];
      ++region.scored;
    }
    region.pixels += run.width;
  }

  /// Whether the model has already chosen each pixel's class.
  [[nodiscard]] bool holds_numbers() const { return !is_matte_ && map_.layout().channels == 1; }

  /// Returns −1 for no class.
  [[nodiscard]] int classify(int pixel) const {
    const float value = map_.at(pixel);
    if (is_matte_) return value > half_ ? 0 : -1;
    if (!holds_numbers()) return map_.best_channel(pixel);
    return value >= 0 && value < kMaxRun ? static_cast<int>(value) : -1;
  }

  /// How far the class is ahead of all others at a pixel. It is negative where it is behind.
  [[nodiscard]] float lead(int pixel, int class_id) const {
    if (is_matte_) return map_.at(pixel) - half_;
    if (holds_numbers()) return classes_[pixel] == class_id ? 1 : -1;
    if (classes_[pixel] != class_id)
      return map_.at(pixel, class_id) - map_.at(pixel, classes_[pixel]);
    float second = std::numeric_limits<float>::lowest();
    for (int channel = 0; channel < map_.layout().channels; ++channel) {
      if (channel != class_id) second = std::max(second, map_.at(pixel, channel));
    }
    // The first of equal classes wins its pixel.
    return std::max(map_.at(pixel, class_id) - second, 1e-6F);
  }

  OutputMap map_;
  bool is_matte_;
  float half_;                ///< The value at which a matte's foreground starts.
  std::vector<int> classes_;  ///< By pixel.
  std::map<int, Region> regions_;
};

}  // namespace

std::unique_ptr<HeadDecoder> make_class_map_decoder(const Model& model, const TaskHead& head) {
  return std::make_unique<ClassMapDecoder>(model, head);
}

}  // namespace npu
