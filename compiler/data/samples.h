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

/// The user's samples, in the order in which they were given.
struct OwnSamples {
  std::vector<Sample> all;
  bool are_pixels = false;  ///< Whether all came as 8-bit pictures.
};

/// Whatever the model's size, this many are read.
inline constexpr int kFewestSamples = 8;

/// Takes at most a fixed number, evenly spread, so that neither time nor memory grows with what is
/// given, and fewer for a model of many `macs`. Files that cannot be read are skipped, with a
/// count. `calibration_size` lowers that number, and leaves room for those that are kept out.
OwnSamples load_samples(const std::filesystem::path& path, const InputSpec& spec, std::int64_t macs,
                        const Workers& workers, std::optional<int> calibration_size = std::nullopt);

/// A frame through the model's preprocessing, as what the ONNX model takes.
NamedArrays prepare_frame(const Frame& frame, const InputSpec& spec);

}  // namespace npu
