// Finds a model's head by its structure and by what it computes, never by names.
#pragma once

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

/// The nodes that the head's decoder has replaced: those that compute the outputs of `whole` from
/// the values of `fused`. Branches that were split are put together again first.
Graph find_postprocessing(const Graph& whole, const Graph& fused,
                          const std::vector<FoundHead::Source>& sources);

/// The labels in the "names" of a model's metadata: a dictionary from 0 up, or a list, as Python,
/// JSON or YAML writes it. Empty where the text is neither.
std::vector<std::string> parse_metadata_labels(std::string_view text);

std::optional<BoxList> match_box_list(const Graph& graph);

/// Whether the float model's outputs fit the list: corners in order and in pixels, scores from 0 to
/// 1, and whole classes. Outputs that hold no box count as fitting.
bool confirms_box_list(const Graph& graph, const BoxList& list, const NamedArrays& outputs);

std::optional<Classifier> match_classifier(const Graph& graph);

}  // namespace npu
