// How close an integer model comes to the float one.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compiler/data/samples.h"
#include "compiler/fuse/network.h"
#include "compiler/head/float_decoder.h"
#include "compiler/verify/agreement.h"

namespace npu {

/// The values by which a network is judged: its head's sources, else its outputs or, where those
/// are not floats of a fixed shape, whatever leaves the device.
std::vector<std::string> judged_values(const Graph& graph, const Network& network);

/// The same model, with these values as its only outputs besides any that its head needs.
std::shared_ptr<const Model> with_outputs(Model model, const std::vector<std::string>& names);

/// What a model should give for one sample.
struct Reference {
  NamedArrays values;  ///< The judged values, thinned out.
  Truth truth;
};

/// Leaves the boxes that count as true: those above kTrueScore, or else the best `fewest`.
void keep_true_boxes(std::vector<Reference>& references, std::size_t fewest);

/// Makes references of the float model's values. Several threads may use it at once.
class ReferenceMaker {
 public:
  /// The network must outlive this object.
  ReferenceMaker(const Graph& graph, const Network& network)
      : model_(network.model), names_(judged_values(graph, network)), head_(model_) {}

  /// The values that make() needs.
  [[nodiscard]] std::set<std::string> wanted_values() const;
  [[nodiscard]] Reference make(const NamedArrays& values) const;

 private:
  const Model& model_;
  std::vector<std::string> names_;
  FloatDecoder head_;
};

/// Holds the float model's results on some samples.
class Judge {
 public:
  /// The true boxes are the float model's that score 0.25 or more. Samples that `are_widened` show
  /// few objects, so the best of the fainter boxes make up their number. Their agreement counts
  /// each box alike, and not each class, or one chance box of a rare class would decide it.
  Judge(const Graph& graph, const Network& network, std::vector<Sample> samples,
        std::vector<Reference> references, bool are_widened);
  /// Runs the float model for the references.
  Judge(const Graph& graph, const Network& network, const std::vector<Sample>& samples,
        const Workers& workers, bool are_widened = false);

  [[nodiscard]] Accuracy measure(const Model& model, const Workers& workers) const;

  /// Measures on only the samples with these indices.
  [[nodiscard]] Accuracy measure(const Model& model, const std::vector<int>& indices,
                                 const Workers& workers) const;

  [[nodiscard]] const std::vector<Sample>& samples() const { return samples_; }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// The float model's boxes in a sample, in the model's pixels. Without a head there are none.
  [[nodiscard]] const std::vector<Detection>& float_boxes(std::size_t sample) const {
    return references_[sample].truth.boxes;
  }

 private:
  std::vector<Sample> samples_;
  bool are_widened_;
  std::vector<std::string> names_;
  std::vector<Reference> references_;
};

}  // namespace npu
