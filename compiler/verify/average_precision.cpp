#include "compiler/verify/average_precision.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace npu {
namespace {

constexpr int kRecalls = 101;
/// COCO counts this many detections of one class in one picture.
constexpr std::size_t kMostFound = 100;
constexpr std::size_t kMostPoses = 20;
constexpr auto kCocoSigmas =
    std::to_array({0.026, 0.025, 0.025, 0.035, 0.035, 0.079, 0.079, 0.072, 0.072, 0.062, 0.062,
                   0.107, 0.107, 0.087, 0.087, 0.089, 0.089});
/// Ultralytics takes this share of a box for the area of the person in it.
constexpr double kFilledShare = 0.53;

/// With a crowd, what counts is the share of the found box that lies inside it.
double overlap_with(const Box& found, const Instance& truth) {
  const Box& other = truth.detection.box;
  const double width =
      double{std::min(found.right, other.right)} - std::max(found.left, other.left);
  const double height =
      double{std::min(found.bottom, other.bottom)} - std::max(found.top, other.top);
  if (width <= 0 || height <= 0) return 0;
  const double area = double{found.width()} * found.height();
  return width * height /
         (truth.is_crowd ? area : area + double{other.width()} * other.height() - width * height);
}

bool has_labelled_keypoint(const Instance& truth) {
  return std::ranges::any_of(truth.keypoints,
                             [](const Keypoint& point) { return point.score > 0; });
}

/// COCO's object keypoint similarity. For an object without keypoints, what counts is how far the
/// found ones lie outside its box, three times enlarged.
double keypoint_similarity(const Instance& found, const Instance& truth,
                           std::optional<double> sigma) {
  const std::size_t count = found.keypoints.size();
  const bool is_labelled = has_labelled_keypoint(truth);
  if (count == 0 || (is_labelled && truth.keypoints.size() != count)) return 0;
  const Box& box = truth.detection.box;
  const double area = truth.area > 0 ? truth.area : kFilledShare * box.width() * box.height();
  double sum = 0;
  int compared = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const auto& [x, y, score] = found.keypoints[i];
    if (is_labelled && !(truth.keypoints[i].score > 0)) continue;
    const double across =
        is_labelled ? x - truth.keypoints[i].x
                    : std::max({box.left - box.width() - x, x - box.right - box.width(), 0.0F});
    const double down =
        is_labelled ? y - truth.keypoints[i].y
                    : std::max({box.top - box.height() - y, y - box.bottom - box.height(), 0.0F});
    const double own = count == kCocoSigmas.size()
                           ? kCocoSigmas[i]
                           : sigma.value_or(1.0 / static_cast<double>(count));
    sum += std::exp(-(across * across + down * down) / (8 * own * own * (area + 1e-9)));
    ++compared;
  }
  return sum / compared;
}

}  // namespace

Instance Instance::of(const Annotation& annotation) {
  return {annotation.detection,
          false,
          annotation.mask ? rasterize(*annotation.mask, annotation.detection.box) : Bitmap(),
          annotation.keypoints,
          0,
          annotation.polygon};
}

std::array<std::int64_t, 3> count_marks(const Bitmap& a, const Bitmap& b) {
  std::int64_t shared = 0;
  const int left = std::max(a.area.x, b.area.x);
  const int right = std::min(a.area.x + a.area.width, b.area.x + b.area.width);
  const auto row_of = [&](const Bitmap& mask, std::int64_t y) {
    return &mask.marks[(y - mask.area.y) * mask.area.width + left - mask.area.x];
  };
  for (int y = std::max(a.area.y, b.area.y);
       left < right && y < std::min(a.area.y + a.area.height, b.area.y + b.area.height); ++y)
    shared += std::inner_product(row_of(a, y), row_of(a, y) + right - left, row_of(b, y), 0);
  return {shared, std::ranges::count(a.marks, 1), std::ranges::count(b.marks, 1)};
}

bool PrecisionMeter::is_ignored(const Instance& truth) const {
  return truth.is_crowd || (compared_ == Compared::kKeypoints && !has_labelled_keypoint(truth));
}

double PrecisionMeter::likeness(const Instance& found, const Instance& truth) const {
  if (compared_ == Compared::kKeypoints) return keypoint_similarity(found, truth, sigma_);
  if (compared_ == Compared::kPolygons) return overlap(found.polygon, truth.polygon);
  const double boxes = overlap_with(found.detection.box, truth);
  if (compared_ == Compared::kBoxes || boxes == 0) return boxes;
  const auto [shared, own, other] = count_marks(found.mask, truth.mask);
  if (compared_ == Compared::kMasksOrBoxes && own + other == 0) return boxes;
  return shared == 0 ? 0
                     : static_cast<double>(shared) /
                           static_cast<double>(truth.is_crowd ? own : own + other - shared);
}

/// The best detection chooses first, and takes a crowd only if no single object is left for it.
void PrecisionMeter::judge_class(std::vector<const Instance*> found,
                                 const std::vector<const Instance*>& truth,
                                 ClassRecord& record) const {
  std::ranges::stable_sort(found, std::greater{},
                           [](const Instance* each) { return each->detection.score; });
  if (!counts_all_)
    found.resize(
        std::min(found.size(), compared_ == Compared::kKeypoints ? kMostPoses : kMostFound));
  std::vector<std::array<bool, kOverlaps>> taken(truth.size());
  std::vector<double> likenesses(truth.size());
  for (const Instance* each : found) {
    std::ranges::transform(truth, likenesses.begin(),
                           [&](const Instance* own) { return likeness(*each, *own); });
    Verdict& verdict = record.verdicts.emplace_back(Verdict{each->detection.score, {}});
    for (int level = 0; level < kOverlaps; ++level) {
      std::optional<std::size_t> match;
      const auto rank = [&](std::size_t i) {
        return std::pair(!is_ignored(*truth[i]), likenesses[i]);
      };
      for (std::size_t i = 0; i < truth.size(); ++i) {
        if (!taken[i][level] && likenesses[i] >= 0.5 + 0.05 * level &&
            (!match || rank(i) >= rank(*match)))
          match = i;
      }
      if (!match) continue;
      taken[*match][level] = !truth[*match]->is_crowd;
      verdict.outcomes[level] = is_ignored(*truth[*match]) ? Match::kIgnored : Match::kRight;
    }
  }
}

/// The mean, over recalls from 0 to 1, of the best precision at that recall or more.
double PrecisionMeter::area_under_curve(const ClassRecord& record, int level) {
  std::array<double, kRecalls> best{};
  int right = 0;
  int judged = 0;
  for (const Verdict& verdict : record.verdicts) {
    if (verdict.outcomes[level] == Match::kIgnored) continue;
    ++judged;
    if (verdict.outcomes[level] != Match::kRight) continue;
    const double recall = static_cast<double>(++right) / record.true_boxes;
    for (int i = 0; i < kRecalls && i * 0.01 <= recall; ++i) {
      best[i] = std::max(best[i], static_cast<double>(right) / judged);
    }
  }
  double sum = 0;
  for (const double precision : best) sum += precision;
  return sum / kRecalls;
}

void PrecisionMeter::add(const std::vector<Instance>& truth, const std::vector<Instance>& found) {
  std::map<int, std::array<std::vector<const Instance*>, 2>> by_class;
  for (const Instance& each : truth) {
    by_class[each.detection.class_id][0].push_back(&each);
    records_[each.detection.class_id].true_boxes += is_ignored(each) ? 0 : 1;
  }
  for (const Instance& each : found) by_class[each.detection.class_id][1].push_back(&each);
  for (const auto& [class_id, lists] : by_class)
    judge_class(lists[1], lists[0], records_[class_id]);
}

PrecisionMeter& PrecisionMeter::operator+=(const PrecisionMeter& other) {
  for (const auto& [class_id, theirs] : other.records_) {
    ClassRecord& record = records_[class_id];
    record.true_boxes += theirs.true_boxes;
    record.verdicts.insert(record.verdicts.end(), theirs.verdicts.begin(), theirs.verdicts.end());
  }
  return *this;
}

std::optional<AveragePrecision> PrecisionMeter::result() const {
  std::map<int, ClassRecord> records = records_;
  std::erase_if(records, [](const auto& entry) { return entry.second.true_boxes == 0; });
  if (records.empty()) return std::nullopt;
  AveragePrecision mean{};
  const double share = 100.0 / static_cast<double>(records.size());
  double boxes = 0;
  for (const auto& [class_id, record] : records) boxes += record.true_boxes;
  for (auto& [class_id, record] : records) {
    std::ranges::stable_sort(record.verdicts, std::greater{}, &Verdict::score);
    mean.at_half += share * area_under_curve(record, 0);
    for (int level = 0; level < kOverlaps; ++level) {
      mean.by_class[class_id] += 100 * area_under_curve(record, level) / kOverlaps;
    }
    mean.over_thresholds += share * mean.by_class[class_id] / 100;
    mean.over_boxes += record.true_boxes / boxes * mean.by_class[class_id];
  }
  return mean;
}

}  // namespace npu
