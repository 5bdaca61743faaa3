// The data that a model is calibrated and checked on.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "compiler/data/tensor_files.h"
#include "compiler/graph/graph.h"
#include "compiler/support/workers.h"
#include "runtime/preprocess/frame.h"

namespace npu {

struct Sample {
  std::string name;
  /// Gives what the model takes. A picture is decoded anew each time, so that few are in memory.
  std::function<NamedArrays()> load;
};

struct Samples {
  /// With fewer than this, none is kept out of calibration.
  static constexpr int kFewest = 8;

  std::vector<Sample> all;
  bool are_synthetic = false;
  bool are_pixels = false;  ///< Whether all came as 8-bit pictures.

  [[nodiscard]] bool are_reused() const { return std::ssize(all) < kFewest; }
  /// Every fourth is kept out of calibration, for checking.
  [[nodiscard]] bool is_for_checking(int index) const { return are_reused() || index % 4 == 3; }
  [[nodiscard]] std::vector<Sample> for_calibration() const;
  [[nodiscard]] std::vector<Sample> for_checking(std::size_t most) const;
};

/// Takes at most a fixed number, evenly spread, so that neither time nor memory grows with what is
/// given, and fewer for a model of many `macs`. Files that cannot be read are skipped, with a
/// count. `calibration_size` lowers that number, and leaves room for those that are kept out.
Samples load_samples(const std::filesystem::path& path, const InputSpec& spec, std::int64_t macs,
                     const Workers& workers, std::optional<int> calibration_size = std::nullopt);

Samples synthetic_samples(const Graph& graph, const InputSpec& spec);

/// A frame through the model's preprocessing, as what the ONNX model takes.
NamedArrays prepare_frame(const Frame& frame, const InputSpec& spec);

}  // namespace npu
