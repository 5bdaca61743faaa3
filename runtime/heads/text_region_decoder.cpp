// Regions of text from DBNet's map, which marks the shrunken core of each line.
#include <algorithm>
#include <utility>

#include "runtime/heads/decoder.h"
#include "runtime/heads/output_map.h"

namespace npu {
namespace {

// These are the figures with which PaddleOCR predicts.
constexpr float kLeastProbability = 0.3F;
constexpr float kLeastLogit = -0.8473F;  ///< The same, before the sigmoid.
constexpr double kShortestSide = 3;
/// A core grows on each side by this many times its area over its perimeter.
constexpr double kGrowth = 1.5;

/// A cell is a connected run of marked pixels.
class TextRegionDecoder final : public HeadDecoder {
 public:
  TextRegionDecoder(const Model& model, const TaskHead& head)
      : map_(model, head), least_(head.gives_logits ? kLeastLogit : kLeastProbability) {}

  void find_candidates(const Results& results, float threshold,
                       std::vector<Candidate>& candidates) override {
    regions_.clear();
    if (!map_.read(results)) return;
    is_waiting_.resize(map_.layout().pixels());
    for (int pixel = 0; pixel < std::ssize(is_waiting_); ++pixel)
      is_waiting_[pixel] = map_.at(pixel) > least_ ? 1 : 0;
    for (int pixel = 0; pixel < std::ssize(is_waiting_); ++pixel) {
      if (is_waiting_[pixel] == 0) continue;
      const std::vector<Point> core = take_core(pixel);
      OrientedBox box = enclose(core);
      const float score = mean_probability(core);
      if (std::min(box.width, box.height) < kShortestSide || !(score > threshold)) continue;
      const double growth = kGrowth * box.width * box.height / (box.width + box.height);
      box.width += growth;
      box.height += growth;
      candidates.push_back({std::min(score, 1.0F), static_cast<int>(regions_.size()), 0});
      for (Point& corner : regions_.emplace_back(box.corners()))
        corner = {map_.to_input().x(corner.x + 0.5), map_.to_input().y(corner.y + 0.5)};
    }
  }

  [[nodiscard]] Box box(const Results& /*results*/, int cell) const override {
    return hull_of(regions_[cell]);
  }

  [[nodiscard]] Polygon polygon(const Results& /*results*/, int cell) const override {
    return regions_[cell];
  }

 private:
  /// The waiting pixels that are connected to the first, also across corners.
  std::vector<Point> take_core(int first) {
    const MapLayout& layout = map_.layout();
    std::vector<int> pixels = {first};
    std::vector<Point> core;
    is_waiting_[first] = 0;
    while (!pixels.empty()) {
      const int x = pixels.back() % layout.width;
      const int y = pixels.back() / layout.width;
      pixels.pop_back();
      core.push_back({static_cast<float>(x), static_cast<float>(y)});
      for (int row = std::max(y - 1, 0); row < std::min(y + 2, layout.height); ++row) {
        for (int column = std::max(x - 1, 0); column < std::min(x + 2, layout.width); ++column) {
          const int pixel = row * layout.width + column;
          if (std::exchange(is_waiting_[pixel], 0) != 0) pixels.push_back(pixel);
        }
      }
    }
    return core;
  }

  float mean_probability(const std::vector<Point>& core) {
    const MapLayout& layout = map_.layout();
    double sum = 0;
    for (const auto& [x, y] : core) {
      const auto pixel = static_cast<std::int64_t>(y) * layout.width + static_cast<int>(x);
      sum += map_.probabilities(std::min(pixel, layout.pixels() - 1))[0];
    }
    return static_cast<float>(sum / static_cast<double>(core.size()));
  }

  OutputMap map_;
  float least_;
  std::vector<std::uint8_t> is_waiting_;  ///< By pixel: marked, and not yet in a core.
  std::vector<Polygon> regions_;
};

}  // namespace

std::unique_ptr<HeadDecoder> make_text_region_decoder(const Model& model, const TaskHead& head) {
  return std::make_unique<TextRegionDecoder>(model, head);
}

}  // namespace npu
