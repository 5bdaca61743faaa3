#include "runtime/engine/history.h"

#include <algorithm>
#include <utility>

#include "runtime/detections/suppression.h"

namespace npu {
namespace {

/// Objects that score more than the first are in the focus. Below the second they are doubtful.
constexpr float kFocusScore = 0.12F;
constexpr float kSureScore = 0.4F;
/// The focus reaches this far around a doubtful object, as a share of the picture's longer side.
constexpr float kDoubtMargin = 0.03F;

}  // namespace

Activations& History::prepare(const std::shared_ptr<const Engine>& engine, ThreadTeam& team) {
  if (engine == engine_ && &team == team_) return *activations_;
  // These refer to the old engine, and so go first.
  activations_.reset();
  decoder_.reset();
  *this = History(reuse_);
  activations_ = engine->device->allocate_held(team, reuse_);
  engine_ = engine;
  team_ = &team;
  const Model& model = *engine->model;
  if (reuse_ == Reuse::kLossy && model.preprocessing && model.head && model.head->task() == nullptr)
    decoder_ = make_decoder(model);
  return *activations_;
}

/// All contrasts fall with the light, and so must the thresholds.
void History::measure_light(const Frame& frame) {
  constexpr int kPoints = 16;  // Along each side.
  constexpr double kBlack = 16;
  constexpr double kDaylight = 96;
  constexpr double kLeastLight = 0.125;
  if (reuse_ != Reuse::kLossy) return;
  const Component& luma = frame.components[frame.model == ColorModel::kRgb ? 1 : 0];
  const Rectangle& area = frame.area;
  int sum = 0;
  for (std::int64_t i = 0; i < std::int64_t{kPoints} * kPoints; ++i) {
    const std::int64_t y = area.y + (2 * (i / kPoints) + 1) * area.height / kPoints / 2;
    const std::int64_t x = area.x + (2 * (i % kPoints) + 1) * area.width / kPoints / 2;
    sum += std::min(*(luma.data + y * luma.row_stride + x * luma.pixel_stride) << luma.spare_bits,
                    255);
  }
  focus_.light =
      std::clamp((1.0 * sum / kPoints / kPoints - kBlack) / (kDaylight - kBlack), kLeastLight, 1.0);
}

void History::fill(Pass& pass) const {
  pass.forgets = forgets_;
  pass.focus = &focus_;
  if (decoder_) pass.wanted_score = std::min(pass.wanted_score, kFocusScore);
}

void History::note(const Results& results) {
  if (std::exchange(forgets_, false)) doubts_ = {};
  const std::optional<Preprocessing>& steps = engine_->model->preprocessing;
  if (!decoder_ || !steps) return;
  candidates_.clear();
  decoder_->find_candidates(results, kFocusScore, candidates_);
  suppress(candidates_, [&](int cell) { return decoder_->box(results, cell); }, {}, objects_);

  const auto width = static_cast<float>(steps->width);
  const auto height = static_cast<float>(steps->height);
  const auto add = [&](const Box& box, float margin, Region& region) {
    region.add((box.left - margin) / width, (box.top - margin) / height,
               (box.right + margin) / width, (box.bottom + margin) / height);
  };
  focus_.near = focus_.exact = {};
  std::shift_right(doubts_.begin(), doubts_.end(), 1);
  doubts_[0] = {};
  for (const Detection& object : objects_) {
    add(object.box, 0, focus_.near);
    if (object.score < kSureScore)
      add(object.box, kDoubtMargin * std::max(width, height), doubts_[0]);
  }
  for (const Region& doubt : doubts_) focus_.exact.add(doubt);
}

}  // namespace npu
