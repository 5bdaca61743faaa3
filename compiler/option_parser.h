// The compiler's options as words, for `npu` and for the C library.
#pragma once

#include "compiler/compile.h"
#include "runtime/support/cli_options.h"

namespace npu {

/// The heading of a group of options in the help.
inline constexpr const char* kHailoOptions = "As Hailo's tools spell them";

/// Adds the options that say how an ONNX model takes its pictures, and what it calls its classes.
void add_model_options(CLI::App& app, CompileOptions& options);

/// Adds all options, but no argument for the model's path.
void add_compile_options(CLI::App& app, CompileRequest& request);

/// Throws an Error for words that are no such options.
void parse_compile_options(std::vector<std::string> words, CompileRequest& request);

}  // namespace npu
