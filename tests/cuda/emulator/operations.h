#pragma once

#include "tests/cuda/emulator/ptx.h"

namespace npu::emulator {

/// For an instruction that touches only registers, by the parts of its name, as {"add", "s32"}. A
/// mov with braces is "join" or "part". Throws for one that it does not know.
Compute find_operation(const std::vector<std::string>& parts);

}  // namespace npu::emulator
