// How close an integer model comes to the float one.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/data/samples.h"
#include "compiler/fuse/network.h"
#include "runtime/detections/detection.h"

namespace npu {

struct Accuracy {
  int samples = 0;
  /// mAP against the float model's boxes that score 0.25 or more. Absent where there are none.
  std::optional<double> agreement;
  double sqnr = 0;  ///< Of the worst value, in decibels.
  std::string worst_value;
};

/// As "agreement with float 97.1, SQNR 28.4 dB".
std::string describe(const Accuracy& accuracy);

/// The values by which a network is judged: its head's sources, else its outputs or, where those
/// are not floats of a fixed shape, whatever leaves the device.
std::vector<std::string> judged_values(const Graph& graph, const Network& network);

/// The same model, with these values as its only outputs besides any that its head needs.
std::shared_ptr<const Model> with_outputs(Model model, const std::vector<std::string>& names);

/// Holds the float model's results on some samples.
class Judge {
 public:
  Judge(const Graph& graph, const Network& network, std::vector<Sample> samples,
        const Workers& workers);

  /// On the samples of these indices.
  [[nodiscard]] Accuracy measure(const Model& model, const std::vector<int>& indices,
                                 const Workers& workers) const;

  [[nodiscard]] const std::vector<Sample>& samples() const { return samples_; }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// By sample, in the model's pixels. Empty lists where there is no head.
  [[nodiscard]] const std::vector<std::vector<Detection>>& float_boxes() const { return boxes_; }

 private:
  std::vector<Sample> samples_;
  std::vector<std::string> names_;
  std::vector<NamedArrays> values_;
  std::vector<std::vector<Detection>> boxes_;
};

}  // namespace npu
