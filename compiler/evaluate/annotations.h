// Ground-truth boxes for evaluation, with the model's class ids.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "compiler/verify/average_precision.h"
#include "runtime/format/model.h"
#include "runtime/support/reporter.h"

namespace npu {

struct AnnotatedPicture {
  std::filesystem::path path;
  std::vector<TrueBox> boxes{};
};

struct Annotations {
  std::vector<AnnotatedPicture> pictures;
  bool are_fractions = false;  ///< Whether boxes are fractions of the picture's size, not pixels.
};

/// Matches categories to the model's classes by name, and pairs differing names where only one
/// pairing is possible. Only pictures that are both annotated and among `pictures` count.
Annotations read_coco_annotations(const std::filesystem::path& file,
                                  const std::vector<std::filesystem::path>& pictures,
                                  const std::vector<std::string>& labels, Reporter& reporter);

/// Reads a text file for each picture, at the same path under `folder` as the picture has under
/// `root`. A picture without a label file has no objects.
Annotations read_yolo_labels(const std::filesystem::path& folder, const std::filesystem::path& root,
                             const std::vector<std::filesystem::path>& pictures, const Model& model,
                             Reporter& reporter);

}  // namespace npu
