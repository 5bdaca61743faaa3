// Classes, an embedding, a line of text or keypoints, each with a box that is the whole picture.
#include <algorithm>
#include <utility>

#include "runtime/heads/decoder.h"
#include "runtime/heads/output_map.h"

namespace npu {
namespace {

class WholePictureDecoder final : public HeadDecoder {
 public:
  WholePictureDecoder(const Model& model, const TaskHead& head) : head_(head), map_(model, head) {}

  void find_candidates(const Results& results, float threshold,
                       std::vector<Candidate>& candidates) override {
    using enum TaskHead::Task;
    if (head_.task == kDepth || !map_.read(results)) return;
    const auto add = [&](double score, int class_id) {
      if (static_cast<float>(score) > threshold)
        candidates.push_back({std::min(static_cast<float>(score), 1.0F), 0, class_id});
    };
    if (head_.task == kClasses) {
      int class_id = 0;
      for (const double score : map_.probabilities(0)) add(score, class_id++);
    } else if (head_.task == kText) {
      read_text();
      if (!text_.characters.empty()) add(text_.score, 0);
    } else {
      add(1, 0);
    }
  }

  [[nodiscard]] Box box(const Results& /*results*/, int /*cell*/) const override {
    constexpr float kBeyondAnyPicture = 1e12F;
    return {-kBeyondAnyPicture, -kBeyondAnyPicture, kBeyondAnyPicture, kBeyondAnyPicture};
  }

  void add_details(const Results& /*results*/, Annotation& annotation) const override {
    using enum TaskHead::Task;
    if (head_.task == kText) annotation.text = text_;
    for (int channel = 0; channel < map_.layout().channels; ++channel) {
      if (head_.task == kEmbedding) annotation.embedding.push_back(map_.at(0, channel));
      if (head_.task == kHeatmaps) annotation.keypoints.push_back(find_peak(channel));
    }
  }

 private:
  /// CTC's greedy decoding: each step's best channel, less repeats and blanks. The score is the
  /// mean probability of the characters that are left.
  void read_text() {
    text_ = {};
    double sum = 0;
    int count = 0;
    for (int step = 0, previous = -1; step < map_.layout().width; ++step) {
      const int best = map_.best_channel(step);
      if (std::exchange(previous, best) == best || head_.alphabet[best].empty()) continue;
      text_.characters += head_.alphabet[best];
      sum += map_.probabilities(step)[best];
      ++count;
    }
    text_.score = count > 0 ? std::min(static_cast<float>(sum / count), 1.0F) : 0;
  }

  /// The middle of the largest pixel, moved by a quarter of a pixel towards its larger neighbour.
  [[nodiscard]] Keypoint find_peak(int channel) const {
    const MapLayout& layout = map_.layout();
    std::int64_t peak = 0;
    for (std::int64_t pixel = 1; pixel < layout.pixels(); ++pixel) {
      if (map_.at(pixel, channel) > map_.at(peak, channel)) peak = pixel;
    }
    const auto refined = [&](std::int64_t place, int size, int step) {
      const float slope = place > 0 && place < size - 1
                              ? map_.at(peak + step, channel) - map_.at(peak - step, channel)
                              : 0;
      return static_cast<double>(place) + (slope > 0 ? 0.75 : slope < 0 ? 0.25 : 0.5);
    };
    const float height = map_.at(peak, channel);
    return {map_.to_input().x(refined(peak % layout.width, layout.width, 1)),
            map_.to_input().y(refined(peak / layout.width, layout.height, layout.width)),
            height > 0 ? std::min(height, 1.0F) : 0};
  }

  const TaskHead& head_;
  OutputMap map_;
  Text text_;
};

}  // namespace

std::unique_ptr<HeadDecoder> make_whole_picture_decoder(const Model& model, const TaskHead& head) {
  return std::make_unique<WholePictureDecoder>(model, head);
}

}  // namespace npu
