#pragma once

#include "runtime/heads/decoder.h"

namespace npu {

/// Reads the boxes of a model that has decoded them itself. A cell is a row of its list.
class BoxListDecoder final : public HeadDecoder {
 public:
  explicit BoxListDecoder(const BoxList& head)
      : corners_{head.corners, {}}, score_{head.score, {}}, label_{head.label, {}} {}

  void find_candidates(const Results& results, float threshold,
                       std::vector<Candidate>& candidates) override;
  [[nodiscard]] Box box(const Results& results, int cell) const override;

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

}  // namespace npu
