#pragma once

#include "compiler/cli/commands.h"

namespace npu::cli {

/// Throws, before any work is done, where -o or --report cannot be written, or would replace a file
/// that is no earlier output. `extension` is that of what the command writes.
void check_outputs(const CompileArguments& arguments, std::string_view extension);

}  // namespace npu::cli
