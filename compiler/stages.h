// The stages from an ONNX file to an integer model. compile.h adds the gate and writes the result.
#pragma once

#include <filesystem>

#include "compiler/options.h"
#include "compiler/quantize/quantize.h"

namespace npu {

/// A model whose layers are settled, and which has yet to meet data.
struct Planned {
  Graph source;            ///< As parsed.
  Graph graph{};           ///< As the network computes it.
  Graph postprocessing{};  ///< The nodes that the head's decoder stands in for.
  Network network{};
  CompileOptions options{};  ///< With what the script and the metadata have added.
  std::vector<SampleSource> sources{};
  Settled settled{};
  std::string preprocessing_source{};  ///< As "from the metadata".
};

struct Compiled {
  Planned planned;
  Samples samples;
  QuantizedModel quantized;
};

/// Parses the model, finds its head and its preprocessing, and fuses its nodes into layers.
Planned plan(const std::filesystem::path& path, const CompileOptions& asked,
             const Workers& workers);

/// Calibrates, quantizes, lowers and verifies.
Compiled quantize(Planned planned, const Workers& workers);

}  // namespace npu
