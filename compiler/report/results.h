#pragma once

#include "compiler/compile.h"

namespace npu {

/// Markup with the float and the integer model's results side by side: boxes on the pictures, or
/// the first output as a picture. Empty where the results are neither.
std::string show_results(const Compiled& compiled, const std::vector<Sample>& samples,
                         const Workers& workers);

}  // namespace npu
