// The true boxes of some pictures, in the classes of a model.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "compiler/support/reporter.h"
#include "compiler/verify/average_precision.h"
#include "runtime/format/model.h"

namespace npu {

struct AnnotatedPicture {
  std::filesystem::path path;
  std::vector<TrueBox> boxes{};
};

struct Annotations {
  std::vector<AnnotatedPicture> pictures;
  bool are_fractions = false;  ///< Of the picture's size, and not pixels.
};

/// Categories are the model's classes of the same names. Those whose names differ are paired where
/// that leaves no doubt. Only pictures that are both annotated and among `pictures` count.
Annotations read_coco_annotations(const std::filesystem::path& file,
                                  const std::vector<std::filesystem::path>& pictures,
                                  const std::vector<std::string>& labels, Reporter& reporter);

/// A text file for each picture, which lies in `folder` as the picture does in `root`. A picture
/// without one shows nothing.
Annotations read_yolo_labels(const std::filesystem::path& folder, const std::filesystem::path& root,
                             const std::vector<std::filesystem::path>& pictures, const Model& model,
                             Reporter& reporter);

}  // namespace npu
