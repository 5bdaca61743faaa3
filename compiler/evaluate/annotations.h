// Ground truth for evaluation, with the model's class ids.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "compiler/verify/average_precision.h"
#include "runtime/format/model.h"
#include "runtime/support/reporter.h"

namespace npu {

/// An object as its label states it.
struct TrueObject {
  int class_id = 0;
  Box box;
  bool is_crowd = false;
  std::vector<Polygon> outlines{};    ///< Its mask, or the corners of its oriented box.
  std::vector<std::int64_t> runs{};   ///< Or else its mask, in COCO's run lengths.
  std::vector<Keypoint> keypoints{};  ///< With a score of 0 where one is not labelled.
  double area = 0;                    ///< 0 where it is not stated.

  [[nodiscard]] bool has(Compared part) const;
  /// In the pixels of a picture of this size. The mask is made only if it is wanted.
  [[nodiscard]] Instance to_instance(int width, int height, bool are_fractions,
                                     bool wants_mask) const;
};

/// The run lengths in the letters that COCO's tools pack them into.
std::vector<std::int64_t> unpack_runs(std::string_view letters);

struct AnnotatedPicture {
  std::filesystem::path path;
  std::vector<TrueObject> boxes{};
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
/// `root`. Without a folder, that is "labels" in the place of the picture's "images", as in
/// Ultralytics' data sets. A picture without a label file has no objects.
Annotations read_yolo_labels(const std::filesystem::path& folder, const std::filesystem::path& root,
                             const std::vector<std::filesystem::path>& pictures, const Model& model,
                             Reporter& reporter);

}  // namespace npu
