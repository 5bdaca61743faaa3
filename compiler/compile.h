// The compiler's one entrance, for the C library and for `npu`. The accuracy gate is inside it.
#pragma once

#include <filesystem>
#include <string>

#include "compiler/options.h"
#include "runtime/support/processors.h"

namespace npu {

struct CompileRequest {
  enum class Product : std::uint8_t { kBinary, kQdqModel, kFloatModel };

  Product product = Product::kBinary;
  std::filesystem::path model;
  std::filesystem::path output;  ///< Empty to write no file.
  std::filesystem::path report;
  std::string hailo_chip;  ///< Set where the target was given as a Hailo chip.
  CompileOptions options;
  int jobs = available_processors();
};

struct Compilation {
  Model model;        ///< For Product::kFloatModel, its layers have no numbers yet.
  std::string bytes;  ///< The product: a .npu or an ONNX file.
};

/// Throws an Error of the kind kRuinedModel where the gate refuses the model, and Cancelled soon
/// after the reporter has asked for that. It then writes no output.
Compilation compile(const CompileRequest& request, Reporter& reporter);

/// Throws, before any work is done, where -o or --report cannot be written, or would replace a file
/// that is no earlier output.
void check_outputs(const CompileRequest& request);

}  // namespace npu
