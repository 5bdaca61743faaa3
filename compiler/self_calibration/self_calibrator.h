// Compiles an ONNX model on the frames that it is run on, and keeps checking the result.
#pragma once

#include "runtime/engine/calibrator.h"

namespace npu {

/// See CalibratorModule::open.
std::shared_ptr<Calibrator> open_calibrator(const ModelFile& file,
                                            const std::vector<std::string>& options);

}  // namespace npu
