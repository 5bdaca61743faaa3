#pragma once

#include "runtime/heads/decoder.h"

namespace npu {

/// Gives each likely class a box that is the whole picture.
class ClassifierDecoder final : public HeadDecoder {
 public:
  explicit ClassifierDecoder(const Classifier& head) : head_(head) {}

  void find_candidates(const Results& results, float threshold,
                       std::vector<Candidate>& candidates) override;
  [[nodiscard]] Box box(const Results& results, int cell) const override;

 private:
  Classifier head_;
  Array output_;
  std::vector<double> scores_;
};

}  // namespace npu
