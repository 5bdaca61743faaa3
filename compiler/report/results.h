#pragma once

#include "compiler/compile.h"

namespace npu {

/// Writes a JPEG file beside the page, and returns its path from there. The user's pictures stay
/// out of the page itself, since people attach it to bug reports.
using SavePicture = std::function<std::string(const std::string& name, const std::string& bytes)>;

/// Markup with the float and the integer model's results side by side: boxes on the pictures, or
/// the first output as a picture. Empty where the results are neither.
std::string show_results(const Compiled& compiled, const std::vector<Sample>& samples,
                         const SavePicture& save, const Workers& workers);

}  // namespace npu
