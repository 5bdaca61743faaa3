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
    /// Where the source is only some channels of a branch: that branch's value, and the channels.
    std::string branch{};
    std::vector<int> channels{};
  };

  /// In a GridHead's views, `tensor` is an index into `sources`, which are laid out channels last.
  Head head;
  std::vector<Source> sources;
  /// The graph's output that the head's decoder replaces, so that its nodes can go. May be empty.
  std::string output{};
};

/// May add nodes to the graph, which compute the head's sources.
std::optional<FoundHead> recognize_head(Graph& graph);

/// Guesses at each YOLO family from the shapes of the last convolutions, and keeps the guess whose
/// decoder computes what the graph's own last nodes do.
std::optional<FoundHead> match_grid_head(Graph& graph, const Preprocessing& picture);

}  // namespace npu
