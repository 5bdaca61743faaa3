#include "runtime/heads/classifier_decoder.h"

#include <algorithm>
#include <limits>

#include "runtime/arithmetic/real.h"

namespace npu {

void ClassifierDecoder::find_candidates(const Results& results, float threshold,
                                        std::vector<Candidate>& candidates) {
  results.read_output(results.model()->outputs[0], output_);
  const int classes = static_cast<int>(output_.size());
  double largest = std::numeric_limits<double>::lowest();
  double sum = 0;
  if (head_.gives_logits) {
    for (int i = 0; i < classes; ++i) largest = std::max(largest, output_.get(i));
    for (int i = 0; i < classes; ++i) sum += exponential(output_.get(i) - largest);
  }
  for (int i = 0; i < classes; ++i) {
    const auto score = static_cast<float>(
        head_.gives_logits ? exponential(output_.get(i) - largest) / sum : output_.get(i));
    if (score > threshold) candidates.push_back({std::min(score, 1.0F), 0, i});
  }
}

Box ClassifierDecoder::box(const Results& /*results*/, int /*cell*/) const {
  constexpr float kBeyondAnyPicture = 1e12F;
  return {-kBeyondAnyPicture, -kBeyondAnyPicture, kBeyondAnyPicture, kBeyondAnyPicture};
}

}  // namespace npu
