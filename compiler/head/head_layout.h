// The end of a detector: its last convolutions, and the nodes that decode them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/head/recognize.h"

namespace npu {

struct HeadLayout {
  /// A learned convolution that no other learned one follows.
  struct Branch {
    Node convolution;
    std::string value;  ///< Its result, after any bias that is a node of its own.
    Shape shape;        ///< Height, width, channels.
    /// Where the branch is joined from convolutions with scales of their own: each one's value, by
    /// the channels that it gives.
    std::map<std::vector<int>, std::string> parts{};
  };
  /// The branches of one size, in the graph's order.
  struct Grid {
    int stride = 0;
    std::vector<int> branches;
  };

  std::vector<Branch> branches;
  std::vector<Grid> grids;  ///< The finest first.
  /// Whether decoding was cut off: the outputs are the branches, at most activated or reshaped.
  bool is_cut = false;
};

/// Returns nothing unless all outputs come from grids that divide the picture evenly.
std::optional<HeadLayout> find_head_layout(const Graph& graph, const Preprocessing& picture);

/// Runs the graph's decoding nodes on test logits, to compare them with a head's decoder.
class DecoderProbe {
 public:
  /// The graph must have one output.
  DecoderProbe(const Graph& graph, const HeadLayout& layout);

  /// The output where every branch is 0.
  [[nodiscard]] std::optional<Array> output_for_zeros() const;

  /// Whether both decode alike. In the head's views, `tensor` is the index of a branch.
  [[nodiscard]] bool agrees_with(const GridHead& head) const;

 private:
  [[nodiscard]] std::optional<Array> run(const std::vector<std::vector<float>>& branches) const;

  const HeadLayout& layout_;
  Port output_;
  std::string onnx_;
};

/// Names the sources of a head whose views are of the layout's branches. Boxes and scores never
/// share a scale, so a convolution that gives both is added to the graph again as two.
FoundHead split_branches(Graph& graph, const HeadLayout& layout, GridHead head);

}  // namespace npu
