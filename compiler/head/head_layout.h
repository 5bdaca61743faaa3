// The end of a detector: its last convolutions, and what a recipe can make of them.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compiler/head/recipe.h"

namespace npu {

/// An output with more values than this for a box is not searched for the box's numbers.
inline constexpr int kLongestRow = 4096;

struct HeadLayout {
  /// A learned convolution that no other learned one follows.
  struct Branch {
    Node convolution;
    std::string value;  ///< Its result, after any bias or gain that is a node of its own.
    Shape shape;        ///< Height, width, channels.
    /// Where the branch is joined from convolutions with scales of their own: each one's value, by
    /// the channels that it gives.
    std::map<std::vector<int>, std::string> parts{};
  };

  std::vector<Branch> branches;
  /// The branches of each size, the finest first and each in the graph's order.
  std::vector<std::vector<int>> grids;
  std::optional<Port> prototypes;  ///< An output that is no part of any grid.
  std::vector<Port> outputs;       ///< The graph's, without the prototypes.
  /// Whether decoding was cut off: the outputs are the branches, at most activated or reshaped.
  bool is_cut = false;

  [[nodiscard]] std::set<std::string> values() const;
};

/// The ways to read the graph's end: as it is, and with its largest output map as prototypes.
std::vector<HeadLayout> find_head_layouts(const Graph& graph);

/// Every way in which the recipe fits the branches' channels. In the views, `tensor` is the index
/// of a branch, and the prototypes come after the last. An anchor that is not known is 0.
std::vector<CellHead> place_recipe(const Recipe& recipe, const HeadLayout& layout,
                                   const Preprocessing& picture);

}  // namespace npu
