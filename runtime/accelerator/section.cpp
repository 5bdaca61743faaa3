// Serializes a program into a binary's schedule section, and reads it back.
#include "runtime/accelerator/program.h"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/accelerator/program.pb.h"
#include "runtime/format/binary.h"
#include "runtime/format/validate.h"
#include "runtime/format/wire.h"
#include "runtime/support/error.h"
#include "runtime/support/text.h"

namespace npu::accelerator {
namespace {

void write_instruction(const Instruction& instruction, proto::Instruction& out) {
  out.set_opcode(static_cast<unsigned>(instruction.opcode));
  out.set_layer(instruction.layer);
  out.set_operand(instruction.operand);
  out.mutable_start()->Add(instruction.region.start.begin(), instruction.region.start.end());
  out.mutable_size()->Add(instruction.region.size.begin(), instruction.region.size.end());
  for (const Buffer& buffer : instruction.buffers) {
    out.add_buffers(buffer.address);
    out.add_buffers(buffer.ring);
  }
  out.mutable_waits()->Add(instruction.waits.begin(), instruction.waits.end());
}

Instruction read_instruction(const proto::Instruction& in) {
  if (in.opcode() > static_cast<unsigned>(Opcode::kCompute) || in.waits_size() != kEngines ||
      in.buffers_size() % 2 != 0) {
    throw InvalidModel("an instruction is of an unknown form");
  }
  Instruction instruction{
      static_cast<Opcode>(in.opcode()),
      in.layer(),
      in.operand(),
      {{in.start().begin(), in.start().end()}, {in.size().begin(), in.size().end()}},
      {}};
  for (int i = 0; i < in.buffers_size(); i += 2)
    instruction.buffers.push_back({in.buffers(i), in.buffers(i + 1)});
  std::ranges::copy(in.waits(), instruction.waits.begin());
  return instruction;
}

Program parse_program(const ScheduleSection& section) {
  // As many contexts as instructions, at the most.
  constexpr std::int64_t kMostParts = std::int64_t{2} * kMaxInstructions;
  if (count_parts(section.bytes, 0, kMostParts) > kMostParts)
    throw InvalidModel("it has more than 2^22 instructions");
  proto::Program in;
  if (!in.ParseFromString(section.bytes) || in.target_size() != std::ssize(kTargetFields) ||
      in.contexts_size() != section.contexts) {
    throw InvalidModel("it cannot be read");
  }
  Program program{{section.target}, {}, {}};
  for (int i = 0; i < in.target_size(); ++i) program.target.*kTargetFields[i].member = in.target(i);
  for (const proto::Context& each : in.contexts())
    program.contexts.push_back({each.layers(), each.instructions(), each.bands(), each.cut()});
  for (const proto::Instruction& each : in.instructions())
    program.instructions.push_back(read_instruction(each));
  return program;
}

}  // namespace

ScheduleSection write_program(const Program& program) {
  proto::Program out;
  for (const TargetField& field : kTargetFields) out.add_target(program.target.*field.member);
  for (const Context& context : program.contexts) {
    proto::Context& stored = *out.add_contexts();
    stored.set_layers(context.layers);
    stored.set_instructions(context.instructions);
    stored.set_bands(context.bands);
    stored.set_cut(valid_utf8(context.cut));
  }
  for (const Instruction& instruction : program.instructions)
    write_instruction(instruction, *out.add_instructions());
  return {kScheduleVersion, program.target.name, static_cast<int>(program.contexts.size()),
          out.SerializeAsString()};
}

Program read_program(const Model& model) {
  if (!model.schedule) {
    throw Error("the binary has no schedule for the accelerator",
                "Compile it with --target, which says why if it cannot be scheduled. It runs on "
                "the cpu device as it is.");
  }
  if (model.schedule->version != kScheduleVersion) {
    throw Error(fmt::format("the binary's schedule has version {}, but gst-npu {} reads version {}",
                            model.schedule->version, version(), kScheduleVersion),
                "Update gst-npu here, or compile the model with this version. It runs on the cpu "
                "device as it is.");
  }
  try {
    Program program = parse_program(*model.schedule);
    check_program(model, program);
    return program;
  } catch (const InvalidModel& error) {
    throw Error(fmt::format("the binary's schedule is invalid: {}", error.what()),
                "Compile the model again.");
  }
}

}  // namespace npu::accelerator
