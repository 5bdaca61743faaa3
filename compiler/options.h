// What a user asks of the compiler.
#pragma once

#include <filesystem>
#include <optional>

#include "compiler/data/samples.h"
#include "compiler/head/picture.h"
#include "compiler/parse/parse.h"
#include "compiler/quantize/options.h"

namespace npu {

/// An option that is not given comes from the script, the metadata or the family, in that order.
struct CompileOptions {
  ParseOptions parse;
  PictureOptions picture;
  QuantizeOptions quantize;
  std::filesystem::path calibration;    ///< Synthetic data is used without this and `samples`.
  std::vector<SampleSource> samples;    ///< In memory that outlives the compilation.
  std::optional<int> calibration_size;  ///< The most samples to calibrate on.
  std::filesystem::path labels;         ///< Empty for the model's own.
  std::filesystem::path script;
  std::string target;          ///< A name or a file. Empty for the default, which need not fit.
  std::optional<int> classes;  ///< How many classes the head must have.
  std::optional<float> score;
  std::optional<float> iou;
};

/// The key of the metadata entry that holds the options.
inline constexpr const char* kOptionsKey = "gst-npu.options";

/// The model's preprocessing, thresholds and labels go into the graph's metadata.
void store_options(const Model& model, Graph& graph);

/// Fills in the stored options that `options` leave open, and returns the stored labels.
std::vector<std::string> recall_options(const Graph& graph, CompileOptions& options);

}  // namespace npu
