#pragma once

#include <string>

#include "runtime/format/model.h"

namespace npu {

/// Markup with the map of the model's contexts, and its on-chip memory over time.
std::string show_schedule(const Model& model);

}  // namespace npu
