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

Box ClassifierDecoder::box(const Results& /*results*/, int /*cell*/) const {
  constexpr float kBeyondAnyPicture = 1e12F;
  return {-kBeyondAnyPicture, -kBeyondAnyPicture, kBeyondAnyPicture, kBeyondAnyPicture};
}

}  // namespace npu
