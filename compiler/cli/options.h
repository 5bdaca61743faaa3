// The options that several commands share.
#pragma once

#include <CLI/CLI.hpp>

#include "compiler/cli/commands.h"

namespace npu::cli {

CLI::Option* add_path(CLI::App& app, const std::string& name, std::filesystem::path& target,
                      const std::string& help, bool is_required = false);

/// How an ONNX model takes its pictures, and what it calls its classes.
void add_model_options(CLI::App& app, CompileOptions& options);
void add_compile_options(CLI::App& app, CompileArguments& arguments);
void add_run_options(CLI::App& app, RunArguments& arguments);

/// Positional arguments, or an option for one if the name starts with a dash.
void add_inputs(CLI::App& app, const std::string& name, RunArguments& arguments,
                const std::string& help);

}  // namespace npu::cli
