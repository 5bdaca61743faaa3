// From a model's layers to a program for the accelerator.
#pragma once

#include "compiler/support/reporter.h"
#include "runtime/accelerator/program.h"

namespace npu::accelerator {

/// Throws where a layer does not fit the target, and says how much memory it needs.
Program schedule(const Model& model, const Target& target, Reporter& reporter);

}  // namespace npu::accelerator
