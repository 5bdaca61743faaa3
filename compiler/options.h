// What a user asks of the compiler.
#pragma once

#include <filesystem>
#include <optional>

#include "compiler/data/samples.h"
#include "compiler/head/recipe.h"
#include "compiler/parse/parse.h"
#include "compiler/quantize/options.h"

namespace npu {

/// An option that is not given comes from the script, the metadata, the model or its family.
struct CompileOptions {
  ParseOptions parse;
  PictureOptions picture;
  QuantizeOptions quantize;
  std::filesystem::path calibration;    ///< Synthetic data is used without this and `samples`.
  std::vector<SampleSource> samples;    ///< In memory that outlives the compilation.
  std::optional<int> calibration_size;  ///< The most samples to calibrate on.
  std::filesystem::path labels;         ///< Empty for the model's own.
  std::string head;  ///< A family's name, a recipe's file or "none". Empty to recognise it.
  std::optional<std::vector<Recipe>> recipes;  ///< In the place of `head`.
  std::filesystem::path script;
  std::string target;          ///< A name or a file. Empty for the default, which need not fit.
  std::optional<int> classes;  ///< How many classes the head must have.
  std::optional<float> score;
  std::optional<float> iou;
  bool force =
      false;  ///< Lets a ruined model pass with a warning, and a head that boxes contradict.
  bool may_stop = true;  ///< Whether it is an error if a model's preprocessing cannot be found.
};

/// The key of the metadata entry that holds the options.
inline constexpr const char* kOptionsKey = "gst-npu.options";

/// Which of a model's decisions a later compilation is to take over, and not to make again.
struct Settled {
  bool picture = false;
  bool head = false;
};

/// The model's thresholds and labels, and what is settled, go into the graph's metadata.
void store_options(const Model& model, const Settled& settled, Graph& graph);

/// Fills in the stored options that `options` leave open, and returns the stored labels.
std::vector<std::string> recall_options(const Graph& graph, CompileOptions& options);

}  // namespace npu
