// Which samples make the model, and which are kept to check it.
#pragma once

#include "compiler/data/samples.h"

namespace npu {

struct SampleSet {
  std::vector<Sample> own;      ///< The user's.
  std::vector<Sample> widened;  ///< Altered copies of those, and synthetic ones.

  /// Both lists, with the user's samples first.
  [[nodiscard]] std::vector<Sample> all() const;
};

struct Samples {
  SampleSet calibration;  ///< Ranges, weights and widths are all chosen on these.
  SampleSet check;
  /// False where the user's samples are too few to spare any, so that both sets have them all.
  bool is_held_out = false;
  bool span_bytes = false;  ///< Whether all samples are pictures of 0 to 255, in whatever form.
  bool are_pixels = false;  ///< Whether they also came as 8-bit pictures, and not as arrays.

  /// Up to `most` of the check's samples, for a report to show.
  [[nodiscard]] std::vector<Sample> for_checking(std::size_t most) const;
};

/// Keeps every fourth of the user's samples for the check. Pictures are widened, since a user's may
/// show only a dark or an empty scene; with no samples at all, only synthetic ones are left.
Samples divide_samples(const OwnSamples& own, const Graph& graph, const Model& model,
                       const Workers& workers);

}  // namespace npu
