// A program as text for people, and as a timeline for Perfetto.
#pragma once

#include <functional>

#include "inspect/profile.h"

namespace npu::accelerator {

/// Gives a line for each context and each instruction.
void disassemble(const Model& model, const Program& program,
                 const std::function<void(const std::string&)>& print);

/// Writes the Trace Event format: a track for each engine, and a counter of on-chip memory.
std::string write_trace(const Model& model, const Program& program, const Profile& profile);

/// As "context 2: 5 layers, "a" to "b", in 8 bands; ends because ...".
std::vector<std::string> describe_contexts(const Model& model, const Program& program);

/// The frame's time, and how far that is from the lower bound.
std::string describe_frame(const Program& program, const Profile& profile);

}  // namespace npu::accelerator
