// The kernels that are simple loops, which the compiler vectorizes for each instruction set.
#pragma once

#include "runtime/arithmetic/reference.h"
#include "runtime/devices/cpu/kernels/byte_matrices.h"
#include "runtime/devices/cpu/kernels/changes.h"
#include "runtime/devices/cpu/kernels/copies.h"
#include "runtime/devices/cpu/kernels/elements.h"
#include "runtime/devices/cpu/kernels/filter.h"
#include "runtime/devices/cpu/kernels/matrix_tiles.h"
#include "runtime/devices/cpu/kernels/wide_tiles.h"
#include "runtime/preprocess/color.h"
#include "runtime/preprocess/resize.h"

namespace npu::cpu {

struct PlainKernels {
  decltype(&npu::compute_rows) compute_rows;
  decltype(&npu::convert_colors) convert_colors;
  decltype(&npu::swap_red_and_blue) swap_red_and_blue;
  decltype(&cpu::take_changes) take_changes;
  // These are null on the scalar path.
  decltype(&cpu::combine_elements) combine_elements = nullptr;
  decltype(&cpu::filter_row) filter_row = nullptr;
  decltype(&cpu::copy_lines) copy_lines = nullptr;
  decltype(&cpu::widen_rows) widen_rows = nullptr;
  decltype(&cpu::multiply_byte_rows) multiply_byte_rows = nullptr;
  decltype(&cpu::pack_columns) pack_columns = nullptr;
  void (*multiply_rows)(const MatrixPlan&, const std::uint8_t* packed, Scratch&, int image,
                        int first) = nullptr;
  void (*convolve_wide)(const WideLayer&, Scratch&, std::int64_t first, int count) = nullptr;
};

/// `Compiled<f>::call` is f, with all that it calls inlined and compiled for the instructions.
template <template <auto> typename Compiled, MultiplyWide kMultiply>
constexpr PlainKernels compile_plain_kernels() {
  return {Compiled<compute_rows>::call,
          Compiled<convert_colors>::call,
          Compiled<swap_red_and_blue>::call,
          Compiled<take_changes>::call,
          Compiled<combine_elements>::call,
          Compiled<filter_row>::call,
          Compiled<copy_lines>::call,
          Compiled<widen_rows>::call,
          Compiled<multiply_byte_rows>::call,
          Compiled<pack_columns>::call,
          Compiled<multiply_rows<kMultiply>>::call,
          Compiled<convolve_wide_tile<kMultiply>>::call};
}

}  // namespace npu::cpu
