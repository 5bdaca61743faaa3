#pragma once

#include <algorithm>
#include <cmath>
#include <map>

#include "compiler/verify/noise.h"
#include "runtime/detections/suppression.h"
#include "runtime/heads/decoder.h"

namespace npu {

/// The boxes or the outputs of one run.
class RunResult {
 public:
  RunResult(const Results& results, const std::vector<std::string>& names) {
    const Model& model = *results.model();
    if (model.head && model.head->task() == nullptr) {
      are_rows_ = model.head->rows() != nullptr;
      const std::unique_ptr<HeadDecoder> decoder = make_decoder(model);
      std::vector<Candidate> candidates;
      decoder->find_candidates(results, kLeastScore, candidates);
      for (const auto& [score, cell, class_id] : candidates)
        boxes_[{class_id, cell}] = {class_id, score, decoder->box(results, cell), cell};
      if (!are_rows_ && (model.head->gives_masks() || model.head->gives_keypoints()))
        add_details(*decoder, results);
    }
    for (const Output& output : model.outputs) {
      if (std::ranges::count(names, output.port.name) > 0)
        results.read_output(output, values_.emplace_back());
    }
  }

  /// For boxes: how far the likely ones' scores and sides have moved. Else noise over signal.
  [[nodiscard]] double loss_in(const RunResult& other) const {
    double loss = 0;
    for (const auto& [key, wanted] : boxes_) {
      const Detection got = other.find(wanted);
      const auto moved = [&](float Box::* side, float size) {
        return std::min(std::pow((got.box.*side - wanted.box.*side) / std::max(size, 1.0F), 2.0),
                        0.04);
      };
      const Box& box = wanted.box;
      loss += wanted.score * (0.5 * std::pow(got.score - wanted.score, 2.0) +
                              moved(&Box::left, box.width()) + moved(&Box::right, box.width()) +
                              moved(&Box::top, box.height()) + moved(&Box::bottom, box.height()));
    }
    for (const auto& [cell, wanted] : details_) {
      if (other.details_.contains(cell))
        loss += wanted.detection.score * compare_details(wanted, other.details_.at(cell));
    }
    for (std::size_t i = 0; boxes_.empty() && i < values_.size(); ++i) {
      Noise noise;
      noise.add(values_[i], other.values_[i]);
      if (noise.signal > 0) loss += noise.error / noise.signal;
    }
    return loss;
  }

 private:
  static constexpr float kLeastScore = 0.05F;
  static constexpr float kDetailedScore = 0.25F;
  static constexpr std::size_t kMostDetails = 64;

  /// A cell stays where it is, but a row's object may be in any row of another run.
  [[nodiscard]] Detection find(const Detection& wanted) const {
    Detection best{0, kLeastScore, wanted.box};
    if (!are_rows_) {
      const auto found = boxes_.find({wanted.class_id, wanted.cell});
      return found == boxes_.end() ? best : found->second;
    }
    float best_likeness = 0.5F;
    for (auto each = boxes_.lower_bound({wanted.class_id, 0});
         each != boxes_.end() && each->first.first == wanted.class_id; ++each) {
      const float likeness =
          overlap(wanted.box, each->second.box) - std::abs(wanted.score - each->second.score);
      if (likeness <= best_likeness) continue;
      best_likeness = likeness;
      best = each->second;
    }
    return best;
  }

  void add_details(const HeadDecoder& decoder, const Results& results) {
    for (const auto& [key, box] : boxes_) {
      if (box.score > kDetailedScore && details_.size() < kMostDetails)
        decoder.add_details(results, details_[box.cell] = {box, ""});
    }
  }

  /// In the measure of a box's sides: the squares of how far keypoints and a mask's outline move.
  static double compare_details(const Annotation& wanted, const Annotation& got) {
    const Box& box = wanted.detection.box;
    double loss = 0;
    for (std::size_t i = 0; i < wanted.keypoints.size(); ++i) {
      const auto& [x, y, score] = wanted.keypoints[i];
      const double squares =
          std::pow(got.keypoints[i].x - x, 2) + std::pow(got.keypoints[i].y - y, 2);
      loss += 4 * score * std::min(squares / std::max(box.width() * box.height(), 1.0F), 0.04) /
              static_cast<double>(wanted.keypoints.size());
    }
    if (!wanted.mask || !got.mask || wanted.mask->area != got.mask->area) return loss;
    const auto probability = [](float logit) { return 1 / (1 + std::exp(-logit)); };
    double changed = 0;
    double marked = 1;
    for (std::size_t i = 0; i < wanted.mask->logits->size(); ++i) {
      const double own = probability((*wanted.mask->logits)[i]);
      changed += std::abs(probability((*got.mask->logits)[i]) - own);
      marked += own;
    }
    return std::min(std::pow(changed / marked, 2), 0.04);
  }

  bool are_rows_ = false;
  std::map<std::pair<int, int>, Detection> boxes_;  ///< By class and cell.
  std::map<int, Annotation> details_;               ///< By cell.
  std::vector<Array> values_;
};

}  // namespace npu
