// Runs a graph's own decoding nodes on made-up logits, to compare them with a recipe.
#pragma once

#include <optional>
#include <string>

#include "compiler/head/float_decoder.h"
#include "runtime/host/onnx_session.h"
#include "runtime/support/random.h"

namespace npu {

/// In the views of the heads that it is given, `tensor` is the index of a branch.
class DecoderProbe {
 public:
  /// All three must outlive the probe.
  DecoderProbe(const Graph& graph, const HeadLayout& layout, const Preprocessing& picture);

  /// Whether the head's decoder gives the graph's one output, number for number.
  [[nodiscard]] bool is_reproduced_by(const CellHead& head) const;

  /// Whether an object that is planted on each level comes out of the graph in one row, with the
  /// box, score, class and extras that the head gives it, in whatever order and units.
  [[nodiscard]] bool finds_objects_of(const CellHead& head) const;

  /// Sets the anchors, and the strides of SSD's priors, to what planted objects show. Returns
  /// whether they came out.
  bool measure_anchors(CellHead& head) const;

  /// Whether the outputs hold both of two boxes that nearly coincide.
  [[nodiscard]] bool keeps_duplicates(const CellHead& head) const;

 private:
  struct Planted;

  [[nodiscard]] std::optional<NamedArrays> run(const NamedArrays& branches) const;
  [[nodiscard]] NamedArrays make_branches(float value) const;
  void set_side(NamedArrays& branches, const View& boxes, std::int64_t cell, int side,
                double number) const;
  void set(NamedArrays& branches, const View& view, std::int64_t cell, int channel,
           double value) const;
  [[nodiscard]] NamedArrays make_empty_scene(const CellHead& head) const;
  [[nodiscard]] Planted plant(const CellHead& head, int index, bool is_centred,
                              Random& random) const;

  const Graph& graph_;
  const HeadLayout& layout_;
  const Preprocessing& picture_;
  std::optional<OnnxSession> session_;
};

}  // namespace npu
