#pragma once

#include <vector>

#include "runtime/accelerator/target.h"

namespace npu {

/// The first target is the default.
std::vector<accelerator::Target> built_in_targets();

std::vector<std::string> built_in_target_names();

/// Loads a built-in target by its name, or else a JSON file by its path.
accelerator::Target load_target(const std::string& name);

}  // namespace npu
