#pragma once

#include "compiler/compile.h"

namespace npu {

/// Throws, before any work is done, where -o or --report cannot be written, or would replace a file
/// that is no earlier output.
void check_outputs(const CompileRequest& request);

}  // namespace npu
