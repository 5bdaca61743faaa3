#include "compiler/schedule/schedule.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "compiler/schedule/emit.h"
#include "runtime/accelerator/clocks.h"
#include "runtime/accelerator/scoreboard.h"
#include "runtime/support/error.h"
#include "runtime/support/rounding.h"

namespace npu::accelerator {
namespace {

std::vector<Tiling> tile_all_layers(const Geometry& geometry) {
  std::vector<Tiling> tilings;
  tilings.reserve(geometry.layers.size());
  for (int layer = 0; layer < std::ssize(geometry.layers); ++layer)
    tilings.push_back(choose_tiling(geometry, layer));
  const auto largest = std::ranges::max_element(
      tilings, {}, [](const Tiling& tiling) { return tiling.estimate.bytes; });
  const Target& target = geometry.target;
  if (largest == tilings.end() || largest->estimate.bytes <= target.sram_bytes) return tilings;
  throw Error(
      fmt::format(
          R"(the layer "{}" needs {} bytes ({} KiB) of on-chip memory even in its smallest tiles, and the target "{}" has {})",
          layer_name(geometry.model, geometry.model.layers[largest - tilings.begin()]),
          largest->estimate.bytes, divide_up<std::int64_t>(largest->estimate.bytes, 1024),
          target.name, target.sram_bytes),
      fmt::format(
          "Choose a target whose sram_bytes is at least {}. The cpu device needs no schedule.",
          largest->estimate.bytes));
}

class Scheduler {
 public:
  Scheduler(const Model& model, const Target& target)
      : geometry_(model, target),
        tilings_(tile_all_layers(geometry_)),
        scoreboard_(target, model),
        program_{target, {}, {}} {}

  /// Where a context's blocks leave gaps that are too small, its layers are cut anew for less
  /// memory.
  void add_layers(int first, int end, std::int64_t capacity) {
    for (const ContextChoice& choice :
         partition_layers(geometry_, tilings_, first, end, capacity)) {
      ContextCode code = choice.bands == ContextChoice::kTiled
                             ? emit_tiles(geometry_, choice.first, tilings_[choice.first])
                         : choice.bands == ContextChoice::kWhole
                             ? emit_whole_layers(geometry_, choice.first, choice.end)
                             : emit_bands(geometry_, choice.first, choice.end, choice.bands);
      if (allocate(code.blocks, earlier_blocks_, program_.target.sram_bytes)) {
        add_context(choice, std::move(code));
      } else {
        add_layers(choice.first, choice.end, choice.estimate.bytes * 7 / 8);
      }
    }
  }

  void end_segment(bool is_last) {
    if (previous_)
      program_.contexts.back().cut = is_last ? "the last layer" : "the host has its turn";
    previous_.reset();
  }

  Program finish() && { return std::move(program_); }

 private:
  void add_context(const ContextChoice& choice, ContextCode code) {
    if (program_.instructions.size() + code.instructions.size() > kMaxInstructions) {
      throw Error(fmt::format("the model would take more than {} instructions on the target \"{}\"",
                              kMaxInstructions, program_.target.name),
                  "Choose a target with more on-chip memory, or a smaller input. The cpu device "
                  "needs no schedule.");
    }
    if (previous_) program_.contexts.back().cut = explain_cut(geometry_, *previous_, choice);
    previous_ = choice;
    program_.contexts.push_back(
        {choice.end - choice.first, static_cast<int>(code.instructions.size()), choice.bands, ""});
    for (Instruction& instruction : code.instructions) {
      for (Buffer& buffer : instruction.buffers)
        buffer.address =
            buffer.address == ContextCode::kNoBlock ? 0 : code.blocks[buffer.address].address;
      add_waits(instruction);
      program_.instructions.push_back(std::move(instruction));
    }
    earlier_blocks_ = std::move(code.blocks);
  }

  /// Gives the instruction only the waits that no other wait implies.
  void add_waits(Instruction& instruction) {
    const Engine engine = engine_of(geometry_.model, instruction);
    instruction.waits = scoreboard_.enter(instruction);
    for (int other = 0; other < kEngines; ++other) {
      const int needed = std::exchange(instruction.waits[other], 0);
      if (clocks_.before(engine, instruction.waits)[other] < needed)
        instruction.waits[other] = needed;
    }
    clocks_.add(engine, instruction.waits);
  }

  Geometry geometry_;
  std::vector<Tiling> tilings_;
  Scoreboard scoreboard_;
  VectorClocks clocks_;
  Program program_;
  std::optional<ContextChoice> previous_;
  std::vector<Block> earlier_blocks_;
};

}  // namespace

Program schedule(const Model& model, const Target& target, Reporter& reporter) {
  const auto layers = static_cast<int>(model.layers.size());
  reporter.progress("schedule", 0, std::max(layers, 1));
  Scheduler scheduler(model, target);
  int first = 0;
  for (const Segment& segment : model.segments) {
    try {
      scheduler.add_layers(first, first + segment.layers, target.sram_bytes);
    } catch (const Trap& trap) {
      throw Error(fmt::format("the scheduler wrote an instruction that {}", trap.what()),
                  "This is a fault in gst-npu. Please report it, with the command and the model.");
    }
    first += segment.layers;
    scheduler.end_segment(first == layers);
    if (first < layers) reporter.progress("schedule", first, layers);
  }
  reporter.progress("schedule", std::max(layers, 1), std::max(layers, 1));
  return std::move(scheduler).finish();
}

}  // namespace npu::accelerator
