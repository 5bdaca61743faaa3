// Settles a model's head and its preprocessing, by trials in float where nothing else tells.
#pragma once

#include "compiler/data/samples.h"
#include "compiler/head/recognize.h"

namespace npu {

struct TrialRequest {
  const PictureOptions& given;  ///< The user's word, from options, a script or a recipe's file.
  const std::vector<SampleSource>& sources;
  bool is_head_stated = false;
  bool force = false;    ///< Takes a stated head even where the results contradict it.
  bool may_stop = true;  ///< Otherwise a model whose preprocessing is not found takes tensors.
};

struct Decision {
  std::optional<HeadProposal> head{};
  std::optional<Preprocessing> picture{};  ///< Absent where the model takes tensors.
  std::string source{};        ///< Where the normalisation is from, as "from the graph".
  bool is_only_usual = false;  ///< Whether samples might have shown another.
};

/// Throws where the model has to take pictures, and nothing tells how.
Decision decide(const Graph& graph, const Preprocessing& input, HeadProposals proposals,
                const TrialRequest& request, const Workers& workers);

}  // namespace npu
