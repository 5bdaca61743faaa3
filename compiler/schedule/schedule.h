// From a model's layers to a program for the accelerator.
#pragma once

#include "runtime/accelerator/program.h"
#include "runtime/support/reporter.h"

namespace npu::accelerator {

/// Throws where a layer does not fit the target, and says how much memory it needs.
Program schedule(const Model& model, const Target& target, Reporter& reporter);

}  // namespace npu::accelerator
