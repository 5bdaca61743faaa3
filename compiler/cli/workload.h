#pragma once

#include <optional>

#include "compiler/cli/commands.h"
#include "compiler/data/image.h"
#include "runtime/heads/detector.h"
#include "runtime/session/shared_session.h"

namespace npu::cli {

/// The input that a benchmark runs again and again: the user's, or else a synthetic one.
class BenchInput {
 public:
  BenchInput(const Model& model, const RunArguments& arguments);

  void run(Session& session, Results& results, const Session::Observer& observer) const {
    frame_ ? session.run(*frame_, results, observer) : session.run(tensors_, results, observer);
  }

 private:
  void set_picture(const Image& image, Preprocessing steps);

  std::vector<std::uint8_t> pixels_;
  std::optional<Frame> frame_;
  NamedArrays tensors_;
};

/// One stream's work on a frame, from its input to its boxes or outputs.
class Workload {
 public:
  /// The session and the input must outlive it.
  Workload(const std::shared_ptr<const Model>& model, const Thresholds& thresholds,
           SharedSession& shared, const BenchInput& input);

  /// Returns milliseconds, with the wait for a turn.
  double run(const Session::Observer& observer = {});

 private:
  SharedSession& shared_;
  const BenchInput& input_;
  Thresholds thresholds_;
  std::optional<Detector> detector_;
  Results results_;
  NamedArrays outputs_;
};

}  // namespace npu::cli
