// The compiler: from an ONNX file to a model that the runtime runs.
#pragma once

#include <filesystem>
#include <optional>

#include "compiler/options.h"
#include "compiler/quantize/quantize.h"

namespace npu {

/// A model whose layers are settled, and which has yet to meet data.
struct Planned {
  Graph source;    ///< As parsed.
  Graph graph{};   ///< As the network computes it.
  Graph ending{};  ///< The nodes that the head's decoder stands in for.
  Network network{};
  CompileOptions options{};  ///< With what the script and the metadata have added.
};

struct Compiled {
  Planned planned;
  Samples samples;
  QuantizedModel quantized;
};

Planned plan(const std::filesystem::path& path, const CompileOptions& asked,
             const Workers& workers);

/// Stops before the schedule.
Compiled compile_layers(const std::filesystem::path& path, const CompileOptions& options,
                        const Workers& workers);

Compiled compile(const std::filesystem::path& path, const CompileOptions& options,
                 const Workers& workers);

}  // namespace npu
