// The one table of CPU paths, which drives dispatch, `npu doctor` and the tests.
#pragma once

#include <span>
#include <string_view>

#include "runtime/arithmetic/memory.h"
#include "runtime/devices/cpu/tiles.h"
#include "runtime/devices/cpu/wide_tiles.h"

namespace npu::cpu {

struct InstructionSet {
  std::string_view name;  ///< As NPU_ISA takes it.
  bool (*is_supported)();

  /// compute_rows(), compiled for these instructions.
  void (*compute_rows)(const Layer&, const Shape&, const Memory&, Scratch&, std::int64_t,
                       std::int64_t);
  /// Looks bytes up in a table of 256. May be null.
  void (*look_up)(const std::uint8_t* table, const std::uint8_t* input, std::uint8_t* output,
                  std::int64_t count) = nullptr;

  /// Computes one panel of a narrow convolution. Null where the reference does.
  void (*convolve)(const Ending&, const Panel&, const Tiles&) = nullptr;
  int tile_pixels = 0;
  int panel_blocks = 0;  ///< The most in a panel.
  /// Whether two neighbouring products are summed in 16 bits, and so could saturate.
  bool needs_safe_pairs = false;

  /// convolve_wide_tile(), compiled for these instructions. Null where the reference does it.
  void (*convolve_wide)(const WideLayer&, Scratch&, std::int64_t first, int count) = nullptr;
};

/// Those of this build, best first.
std::span<const InstructionSet* const> instruction_sets();

/// The one that NPU_ISA names, else the best that this processor has.
const InstructionSet& choose_instruction_set();

extern const InstructionSet kScalar;
#if defined(__x86_64__)
extern const InstructionSet kAvx2;
extern const InstructionSet kAvx512Vnni;
#endif

}  // namespace npu::cpu
