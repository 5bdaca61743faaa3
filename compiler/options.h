// What a user asks of the compiler.
#pragma once

#include <filesystem>
#include <optional>

#include "compiler/head/picture.h"
#include "compiler/parse/parse.h"
#include "compiler/quantize/options.h"

namespace npu {

/// What is left out comes from the script, else from the model's metadata, else from its family.
struct CompileOptions {
  ParseOptions parse;
  PictureOptions picture;
  QuantizeOptions quantize;
  std::filesystem::path calibration;    ///< Empty for synthetic data.
  std::optional<int> calibration_size;  ///< The most samples to calibrate on.
  std::filesystem::path labels;         ///< Empty for the model's own.
  std::filesystem::path script;
  std::string target;          ///< A name or a file. Empty for the default, which need not fit.
  std::optional<int> classes;  ///< How many the head must have.
  std::optional<float> score;
  std::optional<float> iou;
};

}  // namespace npu
