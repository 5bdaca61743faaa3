#include "runtime/accelerator/machine.h"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/accelerator/tile.h"
#include "runtime/support/error.h"

namespace npu::accelerator {
namespace {

constexpr const char* kWrongSchedule =
    "The schedule is wrong. Compile the model again, and report it if that does not help.";

}  // namespace

Machine::Machine(const Model& model, const Program& program, Scoreboard::Retire retire)
    : model_(model),
      program_(program),
      scoreboard_(program.target, model, std::move(retire)),
      times_(program.instructions.size()) {
  for (int i = 0; i < std::ssize(program.instructions); ++i)
    queues_[static_cast<int>(engine_of(model, program.instructions[i]))].push_back(i);
}

void Machine::run(int layers, const Perform& perform) {
  for (const int last = layers_run_ + layers; layers_run_ < last; ++contexts_run_) {
    layers_run_ += program_.contexts[contexts_run_].layers;
    instructions_run_ += program_.contexts[contexts_run_].instructions;
  }
  segment_start_ = cycles_;
  while (true) {
    std::optional<std::pair<std::int64_t, int>> next;
    for (int engine = 0; engine < kEngines; ++engine) {
      const std::optional<std::int64_t> time = ready_time(engine, instructions_run_);
      if (time && (!next || *time < next->first)) next = {*time, engine};
    }
    if (!next) break;
    start(next->second, next->first, perform);
  }
  check_finished(instructions_run_);
}

void Machine::run_dry() {
  for (const Segment& segment : model_.segments) run(segment.layers, {});
  scoreboard_.retire_all();
}

/// The cycle at which the engine's next instruction can start. Empty while that is unknown, or if
/// the instruction's index is `end` or more.
std::optional<std::int64_t> Machine::ready_time(int engine, int end) const {
  if (started_[engine] == std::ssize(queues_[engine]) || queues_[engine][started_[engine]] >= end)
    return std::nullopt;
  Counts waits = program_.instructions[queues_[engine][started_[engine]]].waits;
  waits[engine] = std::max(waits[engine], started_[engine]);
  std::int64_t time = segment_start_;
  for (int other = 0; other < kEngines; ++other) {
    if (waits[other] > started_[other]) return std::nullopt;
    if (waits[other] > 0) time = std::max(time, times_[index_of(other, waits[other])].end);
  }
  return time;
}

void Machine::start(int engine, std::int64_t time, const Perform& perform) {
  const int index = queues_[engine][started_[engine]++];
  const Instruction& instruction = program_.instructions[index];
  Counts needed{};
  try {
    needed = scoreboard_.enter(instruction);
  } catch (const Trap& fault) {
    trap(index, fault.what());
  }
  // Checks the guaranteed order, not this run's times, so that a race traps even where it is won.
  const Counts done = clocks_.before(static_cast<Engine>(engine), instruction.waits);
  for (int other = 0; other < kEngines; ++other) {
    if (needed[other] <= done[other]) continue;
    trap(index, fmt::format("may start before its data has arrived, or its memory is free: it does "
                            "not wait for instruction {}",
                            index_of(other, needed[other])));
  }
  clocks_.add(static_cast<Engine>(engine), instruction.waits);

  const Target& target = program_.target;
  std::int64_t end = 0;
  if (instruction.opcode == Opcode::kCompute) {
    end = time + target.instruction_start_cycles +
          count_work(target, model_, model_.layers[instruction.layer], instruction.region.size)
              .cycles();
  } else {
    end = bus_free_ = std::max(time + target.transfer_start_cycles, bus_free_) +
                      count_bus_cycles(target, count_moved_bytes(model_, instruction));
  }
  if (end > std::int64_t{1} << 60) trap(index, "ends after more than 2^60 cycles");
  times_[index] = {time, end};
  cycles_ = std::max(cycles_, end);
  if (perform) perform(instruction);
}

void Machine::check_finished(int end) const {
  int stuck = end;
  for (int engine = 0; engine < kEngines; ++engine) {
    if (started_[engine] < std::ssize(queues_[engine]))
      stuck = std::min(stuck, queues_[engine][started_[engine]]);
  }
  if (stuck < end) trap(stuck, "is in a deadlock: what it waits for can never be done");
  const std::vector<int> leaving = leaving_tensors(model_);
  for (int layer = 0; layer < layers_run_; ++layer) {
    const int tensor = model_.layers[layer].output;
    if (scoreboard_.is_stored(tensor) || std::ranges::count(leaving, tensor) == 0) continue;
    throw Error(
        fmt::format(
            "the accelerator trapped: the host would read \"{}\" before all of it has arrived",
            model_.tensors[tensor].name),
        kWrongSchedule);
  }
}

void Machine::trap(int index, const std::string& what) const {
  const Instruction& instruction = program_.instructions[index];
  throw Error(fmt::format("the accelerator trapped: instruction {} ({} for \"{}\") {}", index,
                          mnemonic(model_, instruction),
                          layer_name(model_, model_.layers[instruction.layer]), what),
              kWrongSchedule);
}

}  // namespace npu::accelerator
