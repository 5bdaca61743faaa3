// What quantization did to a model, as one HTML page.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "compiler/stages.h"

namespace npu {

/// Writes a JPEG file beside the page, and returns its path from there. The user's pictures stay
/// out of the page itself, since people attach it to bug reports.
using SavePicture = std::function<std::string(const std::string& name, const std::string& bytes)>;

/// `facts` are lines of plain text about the model, for the top of the page.
std::string make_report(const std::string& model_name, const std::vector<std::string>& facts,
                        const Compiled& compiled, const SavePicture& save, const Workers& workers);

/// Markup with the float and the integer model's results side by side: boxes on the pictures, or
/// the first output as a picture. Empty where the results are neither.
std::string show_results(const Compiled& compiled, const std::vector<Sample>& samples,
                         const SavePicture& save, const Workers& workers);

/// Markup with the map of the model's contexts, and its on-chip memory over time.
std::string show_schedule(const Model& model);

}  // namespace npu
