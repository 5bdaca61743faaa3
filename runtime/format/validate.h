#pragma once

#include <stdexcept>

#include "runtime/format/limits.h"
#include "runtime/format/model.h"

namespace npu {

class InvalidModel : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws InvalidModel unless running the model stays inside its tensors and its accumulators.
/// Everything else in the runtime relies on this.
void validate(const Model& model);

}  // namespace npu
