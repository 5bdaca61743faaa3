// One run of the float model over the calibration samples, from which all later passes read.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "compiler/calibrate/channels.h"
#include "compiler/calibrate/histogram.h"
#include "compiler/data/sample_sets.h"
#include "compiler/fuse/network.h"

namespace npu {

struct TensorSurvey {
  /// By sample. Only a convolution's output is measured by channel, and any other as one channel.
  std::vector<std::vector<ChannelStatistics>> samples;
  /// Of the user's samples. It is empty for a tensor that is not to be clipped.
  Histogram histogram{};

  /// The extremes of all samples, or of every `step`th, and their mean power.
  [[nodiscard]] std::vector<ChannelStatistics> merge(std::size_t first, std::size_t end,
                                                     std::size_t step = 1) const;
};

struct Survey {
  std::size_t own_samples = 0;            ///< The user's come first, and then the widened ones.
  std::map<int, TensorSurvey> tensors{};  ///< Those whose ranges only data can give.

  void drop_widened();
};

/// Whether the graph leaves a range open that only data can give.
bool needs_samples(const Graph& graph, const Network& network);

/// `use` is shown each sample's values of the names in `kept`, from several threads at once.
Survey survey_samples(const Graph& graph, const Network& network, const SampleSet& samples,
                      const std::set<std::string>& kept,
                      const std::function<void(int sample, NamedArrays& values)>& use,
                      const Workers& workers);

/// Whether the user's samples drive nearly all channels of the convolutions as far as the widened
/// ones do, and so need no widening. Many varied photographs do, and one camera's frames do not.
bool own_samples_suffice(const Network& network, const Survey& survey, Reporter& reporter);

}  // namespace npu
