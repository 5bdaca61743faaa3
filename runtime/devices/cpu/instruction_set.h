// The one table of CPU paths, which drives dispatch, `npu doctor` and the tests.
#pragma once

#include <span>
#include <string_view>

#include "runtime/devices/cpu/kernels/plain_kernels.h"
#include "runtime/devices/cpu/tiles.h"

namespace npu::cpu {

struct PackedWeights;
struct WinogradBlocks;

/// The layers of one group whose windows are copied into rows, and then multiplied.
enum class CopiedLayers : std::uint8_t {
  kNone,
  kDeepNarrow,  ///< As they are, for a matrix unit.
  kMedium,      ///< As the words that are multiplied, which all panels then share.
};

/// The kernels that an instruction set has written by hand.
struct VectorKernels {
  /// Computes one panel of a narrow or medium convolution.
  void (*convolve)(const Epilogue&, const Panel&, const Tiles&);
  int tile_pixels;
  int panel_blocks;  ///< The most blocks of channels in a panel.
  Product product;
  /// Looks bytes up in a table of 256.
  void (*look_up)(const std::uint8_t* table, const std::uint8_t* input, std::uint8_t* output,
                  std::int64_t count);
  /// resize_row(), for columns that have their windows.
  void (*resize_row)(const std::uint8_t* data, const Tap& row, const Columns& columns,
                     std::uint8_t* samples);
  /// Repeats the innermost loop of `convolve`, and returns how many MACs that was.
  std::int64_t (*measure_peak)(int rounds);
  /// Whether a dense block's lanes have the channels 0-3, 8-11, 4-7 and 12-15.
  bool swaps_quads = false;
  CopiedLayers copied_layers = CopiedLayers::kNone;
  /// Computes panels of those layers. `rows` has room for kMostCopiedPixels windows.
  void (*multiply_windows)(const PackedWeights&, std::span<const Panel>, const Tiles&,
                           std::uint8_t* rows) = nullptr;
  /// Computes panels by Winograd's method. It is for instructions that multiply words nearly as
  /// fast as bytes, and needs swapped quads.
  void (*convolve_blocks)(const PackedWeights&, std::span<const Panel>,
                          const WinogradBlocks&) = nullptr;
};

struct InstructionSet {
  std::string_view name;  ///< As NPU_ISA takes it.
  bool (*is_supported)();
  PlainKernels plain;
  /// Null on the scalar path, which leaves every layer to the reference.
  const VectorKernels* vectors = nullptr;
};

/// The instruction sets of this build, best first.
std::span<const InstructionSet* const> instruction_sets();

/// The instruction set that NPU_ISA names, else the best that this processor has.
const InstructionSet& choose_instruction_set();

extern const InstructionSet kScalar;
#if defined(__x86_64__)
extern const InstructionSet kAvx2;
extern const InstructionSet kAvxVnni;
extern const InstructionSet kAvx512Vnni;
extern const InstructionSet kAmx;
#elif defined(__aarch64__)
extern const InstructionSet kNeon;
extern const InstructionSet kNeonDot;
extern const InstructionSet kNeonMatrix;
#endif

}  // namespace npu::cpu
