// A head as a family or a file states it, before it has met a model. docs/heads.md has the fields.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/head/picture.h"

namespace npu {

/// By grid, the finest first.
using Anchors = std::vector<std::vector<Size>>;

/// A number that is 0, and a list or an option that is empty, is left to the model.
struct Recipe {
  Head head;  ///< A CellHead has no levels yet.
  std::vector<std::string> other_names{};
  Thresholds thresholds{};
  PictureOptions picture{};
  /// Whether the thresholds and the picture are the user's word, and not just a family's habit.
  bool is_from_file = false;

  // For cells.
  int bins = 0;
  int keypoint_count = 0;
  int anchors_per_cell = 0;
  Anchors anchors{};
  Anchors usual_anchors{};  ///< For a model that does not decode, and so cannot tell its own.
  std::vector<Size> strides{};

  bool has_columns = false;  ///< For rows.

  // For the other tasks.
  std::optional<bool> gives_logits{};
  std::optional<bool> channels_last{};
};

/// In the order in which they are tried.
const std::vector<Recipe>& families();

/// `source` stands for the text in errors.
Recipe parse_recipe(const std::string& json, const std::string& source);

/// What `--head` names: a family with its variants, the recipe of a file, or for "none" nothing.
std::vector<Recipe> load_recipes(const std::string& name);

}  // namespace npu
