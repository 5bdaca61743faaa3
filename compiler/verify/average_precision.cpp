#include "compiler/verify/average_precision.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>

namespace npu {
namespace {

constexpr int kOverlaps = 10;
constexpr int kRecalls = 101;
/// COCO counts this many detections of one class in one picture.
constexpr std::size_t kMostFound = 100;

enum class Match : std::uint8_t { kWrong, kRight, kIgnored };

struct Verdict {
  float score;
  std::array<Match, kOverlaps> outcomes;
};

struct ClassRecord {
  int true_boxes = 0;
  std::vector<Verdict> verdicts;
};

/// With a crowd, what counts is the share of the found box that lies inside it.
double overlap_with(const Box& found, const TrueBox& truth) {
  const Box& other = truth.box;
  const double width =
      double{std::min(found.right, other.right)} - std::max(found.left, other.left);
  const double height =
      double{std::min(found.bottom, other.bottom)} - std::max(found.top, other.top);
  if (width <= 0 || height <= 0) return 0;
  const double area = double{found.width()} * found.height();
  return width * height /
         (truth.is_crowd ? area : area + double{other.width()} * other.height() - width * height);
}

/// The best detection chooses first, and takes a crowd only if no single object is left for it.
void judge_class(std::vector<Detection> found, const std::vector<TrueBox>& truth,
                 ClassRecord& record) {
  std::ranges::stable_sort(found, std::greater{}, &Detection::score);
  found.resize(std::min(found.size(), kMostFound));
  std::vector<std::array<bool, kOverlaps>> taken(truth.size());
  for (const Detection& detection : found) {
    Verdict& verdict = record.verdicts.emplace_back(Verdict{detection.score, {}});
    for (int level = 0; level < kOverlaps; ++level) {
      const double threshold = 0.5 + 0.05 * level;
      double best = threshold;
      std::optional<std::size_t> match;
      for (std::size_t i = 0; i < truth.size(); ++i) {
        const double shared = overlap_with(detection.box, truth[i]);
        if (truth[i].is_crowd) {
          if (shared >= threshold) verdict.outcomes[level] = Match::kIgnored;
        } else if (!taken[i][level] && shared >= best) {
          best = shared;
          match = i;
        }
      }
      if (!match) continue;
      taken[*match][level] = true;
      verdict.outcomes[level] = Match::kRight;
    }
  }
}

/// The mean, over recalls from 0 to 1, of the best precision at that recall or more.
double area_under_curve(const ClassRecord& record, int level) {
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

}  // namespace

std::optional<AveragePrecision> average_precision(const std::vector<JudgedPicture>& pictures) {
  std::map<int, ClassRecord> records;
  for (const JudgedPicture& picture : pictures) {
    std::map<int, JudgedPicture> by_class;
    for (const TrueBox& truth : picture.truth) {
      by_class[truth.class_id].truth.push_back(truth);
      records[truth.class_id].true_boxes += truth.is_crowd ? 0 : 1;
    }
    for (const Detection& found : picture.found) by_class[found.class_id].found.push_back(found);
    for (const auto& [class_id, part] : by_class)
      judge_class(part.found, part.truth, records[class_id]);
  }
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
