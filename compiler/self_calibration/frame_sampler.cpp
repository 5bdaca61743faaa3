#include "compiler/self_calibration/frame_sampler.h"

#include <algorithm>
#include <cmath>

namespace npu {

double Thumbnail::distance(const Thumbnail& other) const {
  int sum = 0;
  for (std::size_t i = 0; i < pixels_.size(); ++i) sum += std::abs(pixels_[i] - other.pixels_[i]);
  return sum / static_cast<double>(pixels_.size());
}

SharedImage copy_for_model(const Frame& frame, const Preprocessing& steps) {
  const double scale = std::min(
      std::max(1.0 * steps.width / frame.width(), 1.0 * steps.height / frame.height()), 1.0);
  return std::make_shared<const Image>(
      to_image(frame, stretched_side(frame.width(), scale), stretched_side(frame.height(), scale)));
}

void FrameSampler::offer(const Frame& frame, const Preprocessing& steps) {
  ++offered_;
  const Thumbnail thumbnail(frame);
  // A copy among the samples that are held out would make the check too easy.
  if (std::ranges::any_of(
          kept_, [&](const Kept& each) { return each.thumbnail.distance(thumbnail) == 0; }))
    return;
  kept_.push_back({thumbnail, nullptr});
  thin_to(kMostFrames);
  kept_.back().image = copy_for_model(frame, steps);
}

/// Of the two that are most alike, the earlier goes.
void FrameSampler::thin_to(std::size_t count) {
  while (kept_.size() > count) {
    double least = HUGE_VAL;
    auto needless = kept_.begin();
    for (auto first = kept_.begin(); first != kept_.end(); ++first) {
      for (auto second = first + 1; second != kept_.end(); ++second) {
        const double distance = first->thumbnail.distance(second->thumbnail);
        if (distance < least) needless = first;
        least = std::min(least, distance);
      }
    }
    kept_.erase(needless);
  }
}

std::vector<SharedImage> FrameSampler::take() {
  std::vector<SharedImage> images(kept_.size());
  std::ranges::transform(kept_, images.begin(), &Kept::image);
  thin_to(kMostFrames / 2);
  offered_ = 0;
  return images;
}

}  // namespace npu
