// The data that a model is calibrated and checked on.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "compiler/graph/graph.h"
#include "compiler/support/workers.h"
#include "media/input_files.h"
#include "media/tensor_files.h"
#include "runtime/preprocess/frame.h"

namespace npu {

struct Sample {
  std::string name;
  std::function<NamedArrays()> load;  ///< Gives what the model takes.
  /// Where that is a picture of 8 bits: its pixels at the model's size, with the channels last.
  std::shared_ptr<const std::vector<std::uint8_t>> pixels{};
};

/// The user's samples, in the order in which they were given.
struct OwnSamples {
  std::vector<Sample> all;
  bool are_pixels = false;  ///< Whether all came as 8-bit pictures.
  /// Whether any came as pixels, in pictures or in arrays, so that the preprocessing has touched
  /// it.
  bool were_normalized = false;
};

/// A file, or a picture or tensors in the caller's memory. Tensors are one sample or a stack.
using SampleSource = std::variant<InputFile, Frame, NamedViews>;

bool holds_arrays(const SampleSource& source);

/// This many samples are read, whatever the model's size.
inline constexpr int kFewestSamples = 8;
/// A larger model would take minutes over synthetic pictures, which show it little.
inline constexpr std::int64_t kMostSyntheticMacs = 16'000'000'000;

/// The files that a path stands for. An empty path has none, and a data set's YAML file has
/// its training pictures.
std::vector<SampleSource> list_sources(const std::filesystem::path& path, Reporter& reporter);

/// Takes a bounded number of samples, evenly spread, so that neither time nor memory grows with
/// what is given. A large model gets fewer. Files that cannot be read are skipped, with a warning.
/// `calibration_size` lowers the bound, and leaves room for the samples that are held out.
OwnSamples load_samples(const std::vector<SampleSource>& sources, const Model& model,
                        const Workers& workers, std::optional<int> calibration_size = std::nullopt);

/// `pixels` are as Sample::pixels are.
Sample from_pixels(const std::string& name, std::vector<std::uint8_t> pixels,
                   const InputSpec& spec);

/// Preprocesses a frame into what the ONNX model takes.
NamedArrays prepare_frame(const Frame& frame, const InputSpec& spec);

}  // namespace npu
