// Reads the boxes of a model that has decoded them itself.
#include <algorithm>
#include <cmath>
#include <map>

#include "runtime/format/limits.h"
#include "runtime/heads/cell_boxes.h"
#include "runtime/heads/decoder.h"
#include "runtime/heads/output_map.h"

namespace npu {
namespace {

class RowDecoder final : public HeadDecoder {
 public:
  RowDecoder(const Model& model, const RowHead& head) : head_(head) {
    for (const std::optional<RowHead::Field>& field :
         {std::optional(head.boxes), std::optional(head.scores), head.label, head.objectness,
          head.keypoints}) {
      if (field)
        row_lengths_[field->output] = std::max(row_lengths_[field->output], field->row_length);
    }
    if (head.are_fractions && model.preprocessing) {
      unit_ = {static_cast<float>(model.preprocessing->width),
               static_cast<float>(model.preprocessing->height)};
    }
  }

  void find_candidates(const Results& results, float threshold,
                       std::vector<Candidate>& candidates) override {
    std::int64_t rows = kMaxElements;
    for (const auto& [output, length] : row_lengths_) {
      Array& array = outputs_[output];
      results.read_output(results.model()->outputs[output], array);
      rows = std::min(rows, array.type == ElementType::kString ? 0 : array.size() / length);
    }
    for (int row = 0; row < rows; ++row) {
      const float object = head_.objectness ? at(*head_.objectness, row) : 1;
      const float label = head_.label ? std::nearbyint(at(*head_.label, row)) : 0;
      if (!(object > threshold || !head_.objectness) || !(label >= 0 && label < kMaxRun)) continue;
      read_scores(row);
      for (int i = 0; i < head_.classes; ++i) {
        const auto score = static_cast<float>(object * scores_[i]);
        const int class_id = static_cast<int>(label) + i;
        if (score > threshold && class_id != head_.background)
          candidates.push_back({std::min(score, 1.0F), row, class_id});
      }
    }
  }

  [[nodiscard]] Box box(const Results& /*results*/, int cell) const override {
    const auto number = [&](int i) {
      return at(head_.boxes, cell, head_.order[i]) * (i % 2 == 0 ? unit_.width : unit_.height);
    };
    if (head_.coding == RowHead::Coding::kCentreAndSize)
      return corners_of({number(0), number(1), number(2), number(3)});
    Box box{number(0), number(1), number(2), number(3)};
    if (head_.coding == RowHead::Coding::kCornerAndSize)
      box = {box.left, box.top, box.left + box.right, box.top + box.bottom};
    return box;
  }

  void add_details(const Results& /*results*/, Annotation& annotation) const override {
    for (int i = 0; head_.keypoints && i < head_.keypoint_count; ++i) {
      const auto number = [&](int k) {
        return at(*head_.keypoints, annotation.detection.cell, i * head_.keypoint_length + k);
      };
      annotation.keypoints.push_back({number(0) * unit_.width, number(1) * unit_.height,
                                      head_.keypoint_length > 2 ? number(2) : 1});
    }
  }

 private:
  [[nodiscard]] float at(const RowHead::Field& field, std::int64_t row, int offset = 0) const {
    const Array& array = outputs_.at(field.output);
    const std::int64_t column = field.column + offset;
    return static_cast<float>(array.get(field.is_transposed
                                            ? column * (array.size() / field.row_length) + row
                                            : row * field.row_length + column));
  }

  void read_scores(int row) {
    scores_.resize(head_.classes);
    for (int i = 0; i < head_.classes; ++i) scores_[i] = at(head_.scores, row, i);
    if (head_.activation == RowHead::Activation::kSoftmax) apply_softmax(scores_);
    if (head_.activation != RowHead::Activation::kSigmoid) return;
    for (double& score : scores_) score = sigmoid(score);
  }

  const RowHead& head_;
  Size unit_{1, 1};
  std::map<int, int> row_lengths_;  ///< By each output that is read.
  std::map<int, Array> outputs_;
  std::vector<double> scores_;
};

}  // namespace

std::unique_ptr<HeadDecoder> make_row_decoder(const Model& model, const RowHead& head) {
  return std::make_unique<RowDecoder>(model, head);
}

}  // namespace npu
