// How well a head's results follow the picture. A model that is read rightly, and fed as it was
// trained, finds the same things in a picture that is mirrored, moved or dimmed, and other things
// in another picture. Confidence alone would mislead, since an overdriven network sees things.
#pragma once

#include "compiler/head/recognize.h"
#include "compiler/trial/pictures.h"

namespace npu {

struct Outcome {
  /// For each picture. They compare preprocessings, and higher is better.
  std::vector<double> scores{};
  double margin = 0;            ///< A difference in their mean that is too small to act on.
  bool is_telling = false;      ///< Whether the model has responded at all.
  double fit = 0;               ///< Above 0 where the results confirm the head. It compares heads.
  int objects = 0;              ///< How many confident boxes there were.
  bool has_duplicates = false;  ///< Whether many of those need suppression.
  bool copies_picture = false;  ///< Whether a map is the picture over again, as a denoiser's is.

  [[nodiscard]] double mean() const;
};

Outcome try_head(const HeadProposal& proposal, const Preprocessing& steps, TrialPictures& pictures);

}  // namespace npu
