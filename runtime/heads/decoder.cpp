#include "runtime/heads/decoder.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/arithmetic/real.h"
#include "runtime/format/limits.h"
#include "runtime/heads/grid_decoder.h"

namespace npu {
namespace {

/// Reads the boxes of a model that has decoded them itself. A cell is a row of its list.
class BoxListDecoder final : public HeadDecoder {
 public:
  explicit BoxListDecoder(const BoxList& head)
      : corners_{head.corners, {}}, score_{head.score, {}}, label_{head.label, {}} {}

  void find_candidates(const Results& results, float threshold,
                       std::vector<Candidate>& candidates) override {
    std::int64_t rows = kMaxElements;
    for (Column* column : {&corners_, &score_, &label_}) {
      results.read_output(results.model()->outputs[column->field.output], column->array);
      const bool has_numbers = column->array.type != ElementType::kString;
      rows = std::min(rows, has_numbers ? column->array.size() / column->field.row_length : 0);
    }
    for (int row = 0; row < rows; ++row) {
      const float label = std::nearbyint(label_.at(row));
      if (score_.at(row) > threshold && label >= 0 && label < kMaxRun) {
        candidates.push_back({std::min(score_.at(row), 1.0F), row, static_cast<int>(label)});
      }
    }
  }

  [[nodiscard]] Box box(const Results& /*results*/, int cell) const override {
    return {corners_.at(cell, 0), corners_.at(cell, 1), corners_.at(cell, 2), corners_.at(cell, 3)};
  }

 private:
  struct Column {
    BoxList::Field field;
    Array array;

    [[nodiscard]] float at(std::int64_t row, int column = 0) const {
      return static_cast<float>(array.get(row * field.row_length + field.column + column));
    }
  };

  Column corners_;
  Column score_;
  Column label_;
};

/// Gives each likely class a box that is the whole picture.
class ClassifierDecoder final : public HeadDecoder {
 public:
  explicit ClassifierDecoder(const Classifier& head) : head_(head) {}

  void find_candidates(const Results& results, float threshold,
                       std::vector<Candidate>& candidates) override {
    results.read_output(results.model()->outputs[0], output_);
    const int classes = static_cast<int>(output_.size());
    double largest = std::numeric_limits<double>::lowest();
    double sum = 0;
    scores_.resize(classes);
    for (int i = 0; i < classes; ++i) scores_[i] = output_.get(i);
    if (head_.gives_logits) {
      for (const double logit : scores_) largest = std::max(largest, logit);
      for (double& score : scores_) score = exponential(score - largest);
      for (const double power : scores_) sum += power;
    }
    for (int i = 0; i < classes; ++i) {
      const auto score = static_cast<float>(head_.gives_logits ? scores_[i] / sum : scores_[i]);
      if (score > threshold) candidates.push_back({std::min(score, 1.0F), 0, i});
    }
  }

  [[nodiscard]] Box box(const Results& /*results*/, int /*cell*/) const override {
    constexpr float kBeyondAnyPicture = 1e12F;
    return {-kBeyondAnyPicture, -kBeyondAnyPicture, kBeyondAnyPicture, kBeyondAnyPicture};
  }

 private:
  Classifier head_;
  Array output_;
  std::vector<double> scores_;
};

}  // namespace

std::unique_ptr<HeadDecoder> make_decoder(const Model& model, const Head& head) {
  if (const auto* grid = std::get_if<GridHead>(&head)) {
    return std::make_unique<GridDecoder>(model, *grid);
  }
  if (const auto* list = std::get_if<BoxList>(&head))
    return std::make_unique<BoxListDecoder>(*list);
  return std::make_unique<ClassifierDecoder>(std::get<Classifier>(head));
}

}  // namespace npu
