#include "runtime/heads/box_list_decoder.h"

#include <algorithm>
#include <cmath>

#include "runtime/format/validate.h"

namespace npu {

void BoxListDecoder::find_candidates(const Results& results, float threshold,
                                     std::vector<Candidate>& candidates) {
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

Box BoxListDecoder::box(const Results& /*results*/, int cell) const {
  return {corners_.at(cell, 0), corners_.at(cell, 1), corners_.at(cell, 2), corners_.at(cell, 3)};
}

}  // namespace npu
