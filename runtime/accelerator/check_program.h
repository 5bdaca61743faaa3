#pragma once

#include "runtime/accelerator/program.h"

namespace npu::accelerator {

/// Throws InvalidModel unless each instruction is well formed for the model. Addresses and waits
/// are the machine's to judge.
void check_program(const Model& model, const Program& program);

}  // namespace npu::accelerator
