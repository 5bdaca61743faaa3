// The compiler: from an ONNX file to a model that the runtime runs.
#pragma once

#include <filesystem>
#include <optional>

#include "compiler/head/picture.h"
#include "compiler/parse/parse.h"
#include "compiler/quantize/quantize.h"

namespace npu {

struct CompileOptions {
  ParseOptions parse;
  PictureOptions picture;
  std::filesystem::path calibration;  ///< Empty for synthetic data.
  std::filesystem::path labels;       ///< Empty for the model's own.
  Precision precision = Precision::kAuto;
  std::optional<float> score;
  std::optional<float> iou;
};

/// A model whose layers are settled, and which has yet to meet data.
struct Planned {
  Graph source;  ///< As parsed.
  Graph graph;   ///< As the network computes it.
  Network network;
};

struct Compiled {
  Planned planned;
  Samples samples;
  QuantizedModel quantized;
};

Planned plan(const std::filesystem::path& path, const CompileOptions& options,
             const Workers& workers);

Compiled compile(const std::filesystem::path& path, const CompileOptions& options,
                 const Workers& workers);

}  // namespace npu
