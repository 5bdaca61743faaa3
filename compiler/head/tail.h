// The end of a detector: its last convolutions, and the nodes that decode them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/graph/graph.h"

namespace npu {

struct Tail {
  /// A learned convolution that no other follows.
  struct Branch {
    Node convolution;
    std::string value;  ///< Its result, after any bias that is a node of its own.
    Shape shape;        ///< Height, width, channels.
    /// Where it is put together from convolutions with scales of their own: each one's value, by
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
  /// Whether the outputs are just the branches, at most squashed or laid out anew.
  bool is_cut = false;
};

/// Nothing unless all outputs come from grids that divide the picture evenly.
std::optional<Tail> find_tail(const Graph& graph, const Preprocessing& picture);

/// Runs the tail on made-up branches, and tells whether a head would decode them the same way.
class TailProbe {
 public:
  /// The graph must have one output.
  TailProbe(const Graph& graph, const Tail& tail);

  /// The output where every branch is 0.
  [[nodiscard]] std::optional<Array> output_at_rest() const;

  /// The head's views are of the branches, by their index.
  [[nodiscard]] bool agrees_with(const GridHead& head) const;

 private:
  [[nodiscard]] std::optional<Array> run(const std::vector<std::vector<float>>& branches) const;

  const Tail& tail_;
  Port output_;
  std::string onnx_;
};

}  // namespace npu
