// What quantization did to a model, as one HTML page.
#pragma once

#include "compiler/report/results.h"

namespace npu {

/// `facts` are lines of plain text about the model, for the top of the page.
std::string make_report(const std::string& model_name, const std::vector<std::string>& facts,
                        const Compiled& compiled, const SavePicture& save, const Workers& workers);

}  // namespace npu
