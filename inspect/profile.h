// Where a program's cycles, memory and traffic go, from a run of the machine without data.
#pragma once

#include "runtime/accelerator/tile.h"

namespace npu::accelerator {

/// The costs of a layer, a context or the whole frame.
struct Costs {
  /// Each computation is charged the time since the one before ended, so layers sum to the frame.
  std::int64_t cycles = 0;
  std::int64_t array_cycles = 0;  ///< Cycles in which the array set the pace.
  std::int64_t vector_cycles = 0;
  std::int64_t macs = 0;
  std::int64_t dram_bytes = 0;
  std::int64_t sram_peak_bytes = 0;

  /// What took most of the time: "array", "vector" or "traffic".
  [[nodiscard]] std::string_view limit() const;
  [[nodiscard]] double utilization(const Target& target) const;
};

struct Profile {
  Costs frame;
  std::vector<Costs> layers;
  std::vector<Costs> contexts;
  std::vector<Interval> times;                                    ///< By instruction.
  std::vector<std::pair<std::int64_t, std::int64_t>> live_bytes;  ///< On chip, from each cycle on.
  /// Lower bounds in cycles: the busier engine's own work, and moving each parameter, input and
  /// result once.
  std::int64_t compute_bound = 0;
  std::int64_t traffic_bound = 0;

  [[nodiscard]] std::int64_t lower_bound() const { return std::max(compute_bound, traffic_bound); }
  [[nodiscard]] double frames_per_second(const Target& target) const;
};

/// Throws where the program traps.
Profile profile_program(const Model& model, const Program& program);

/// How the context runs: "whole", "in tiles" or, for example, "in 8 bands".
std::string describe_strategy(const Context& context);

}  // namespace npu::accelerator
