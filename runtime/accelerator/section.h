// Serializes a program into a binary's schedule section, and reads it back.
#pragma once

#include "runtime/accelerator/program.h"

namespace npu::accelerator {

inline constexpr int kScheduleVersion = 1;

ScheduleSection write_program(const Program& program);

/// Throws where the model has no schedule, or one that check_program() refuses.
Program read_program(const Model& model);

}  // namespace npu::accelerator
