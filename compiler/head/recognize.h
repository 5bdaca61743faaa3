// Finds a model's head by its structure and by what it computes, never by names.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/graph/graph.h"

namespace npu {

struct FoundHead {
  /// A value of 1 × channels × height × width that a GridHead reads.
  struct Source {
    std::string name;
    bool holds_scores = false;  ///< Logits of classes or objectness, as opposed to boxes.
    /// Where it stands for some channels of a value: that value, and which.
    std::string branch{};
    std::vector<int> channels{};
  };

  /// A GridHead's views are of the sources, by their index here and laid out channels last.
  Head head;
  std::vector<Source> sources;
  /// The graph's output that the head's decoder gives, so that the nodes for it can go. May be
  /// empty.
  std::string output{};
};

/// It may add nodes to the graph, which give the sources.
std::optional<FoundHead> recognize_head(Graph& graph);

}  // namespace npu
