// Proposes heads for a model by its structure and by what its last nodes compute, never by names.
// compiler/trial/ decides among those that this leaves open.
#pragma once

#include <memory>

#include "compiler/head/head_layout.h"

namespace npu {

/// A recipe that fits the model's shapes.
struct HeadProposal {
  enum class Proof : std::uint8_t {
    kNone,       ///< Results on pictures have to confirm it.
    kSignature,  ///< Pictures may show another to be right. Else no other has such shapes.
    kGraph,      ///< The graph's own last nodes show it.
  };

  Head head;
  Thresholds thresholds;
  PictureOptions usual;  ///< How its family's pictures are prepared.
  Proof proof = Proof::kNone;
  /// For a CellHead, whose views are of these branches.
  std::shared_ptr<const HeadLayout> layout{};
  bool reproduces_output = false;  ///< Whether its decoder gives the graph's own output.
  std::string caveat{};            ///< What the user should know if it is chosen.
};

struct HeadProposals {
  std::vector<HeadProposal> heads{};  ///< The likeliest first. Only one, if the graph proves it.
  /// A recipe of rows whose columns are left to be found on pictures.
  std::optional<HeadProposal> open_rows{};
  bool fits_yolo = false;  ///< Whether the last convolutions are shaped as a letterboxed family's.
  std::string hint{};      ///< What the model seems to be, for a user whom no head serves.
};

/// What the user has said that bears on the head.
struct HeadRequest {
  std::optional<std::vector<Recipe>> stated{};  ///< Those of --head. Otherwise all families count.
  /// The label file's lines as they are, in case that they are an alphabet. Empty without one.
  std::vector<std::string> label_lines{};
};

/// An alphabet's lines, of which a blank one is a space.
std::vector<std::string> split_characters(std::string_view text);

HeadProposals propose_heads(const Graph& graph, const Preprocessing& picture,
                            const HeadRequest& request);

// The parts of that. Each appends to the proposals.
void propose_cells(const Graph& graph, const Preprocessing& picture,
                   const std::vector<Recipe>& recipes, bool are_stated, HeadProposals& proposals);
void propose_task(const Graph& graph, const Preprocessing& picture, const Recipe& recipe,
                  const HeadRequest& request, HeadProposals& proposals);

/// Every reading of the outputs as rows that their values allow. There is an entry of `runs` for
/// each picture.
std::vector<RowHead> propose_rows(const Graph& graph, const Preprocessing& picture,
                                  const std::vector<NamedArrays>& runs);

/// The head that has been chosen.
struct FoundHead {
  /// A value of 1 × channels × height × width that a CellHead reads.
  struct Source {
    std::string name;
    bool holds_scores = false;  ///< Logits of a sigmoid, whose low values need not be told apart.
    std::string branch{};       ///< The value that it is picked from, if the outputs read that.
  };

  /// In a CellHead's views, `tensor` is an index into `sources`, which are laid out channels last.
  Head head;
  std::vector<Source> sources{};
  /// The graph's outputs that the head stands in for, so that their nodes need not run.
  std::vector<std::string> outputs{};
  bool reproduces_output = false;
};

/// Names the sources of a CellHead. Boxes and scores never share a scale, so a convolution that
/// gives both becomes two in the graph.
FoundHead adopt_head(Graph& graph, const HeadProposal& proposal);

/// The nodes that the head stands in for: those that compute the outputs of `whole` from the values
/// of `fused`.
Graph find_postprocessing(const Graph& whole, const Graph& fused);

/// The labels in the "names" of a model's metadata: a dictionary from 0 up, or a list, as Python,
/// JSON or YAML writes it. Empty where the text is neither.
std::vector<std::string> parse_metadata_labels(std::string_view text);

}  // namespace npu
