#pragma once

#include <vector>

#include "runtime/accelerator/target.h"

namespace npu {

/// The default first.
std::vector<accelerator::Target> built_in_targets();

std::vector<std::string> built_in_target_names();

/// A built-in one by its name, or else a JSON file by its path.
accelerator::Target load_target(const std::string& name);

}  // namespace npu
