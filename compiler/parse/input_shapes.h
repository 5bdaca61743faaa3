#pragma once

#include <string>
#include <vector>

#include "compiler/parse/import.h"
#include "runtime/support/reporter.h"

namespace npu {

/// Whether one of the `shapes`, each as "[NAME=]1,3,480,640", is for this name.
bool names_input(const std::vector<std::string>& shapes, const std::string& name);

/// Gives every input a fixed shape: the one in `shapes`, else a batch of 1 and the metadata's size.
void fix_input_shapes(ImportedModel& model, const std::vector<std::string>& shapes,
                      Reporter& reporter);

}  // namespace npu
