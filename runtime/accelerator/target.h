// An accelerator, as far as the scheduler and the simulator know it.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace npu::accelerator {

/// docs/accelerator.md says what each figure means.
struct Target {
  std::string name;
  std::int64_t array_pixels = 0;
  std::int64_t array_input_channels = 0;
  std::int64_t array_output_channels = 0;
  std::int64_t vector_elements = 0;
  std::int64_t clock_hz = 0;
  std::int64_t sram_bytes = 0;
  std::int64_t dram_bytes_per_second = 0;
  std::int64_t instruction_start_cycles = 0;
  std::int64_t transfer_start_cycles = 0;

  [[nodiscard]] std::int64_t peak_macs() const {
    return array_pixels * array_input_channels * array_output_channels;
  }
};

struct TargetField {
  std::string_view key;  ///< In a target's JSON.
  std::int64_t Target::* member;
  std::int64_t least;
  std::int64_t most;
};

/// In the order in which a schedule stores them. The limits keep every count of cycles in 64 bits.
inline constexpr auto kTargetFields = std::to_array<TargetField>({
    {"array_pixels", &Target::array_pixels, 1, 4096},
    {"array_input_channels", &Target::array_input_channels, 1, 4096},
    {"array_output_channels", &Target::array_output_channels, 1, 4096},
    {"vector_elements", &Target::vector_elements, 1, 1 << 20},
    {"clock_hz", &Target::clock_hz, 1'000'000, 10'000'000'000},
    {"sram_bytes", &Target::sram_bytes, 1, 1 << 30},
    {"dram_bytes_per_second", &Target::dram_bytes_per_second, 10'000'000, 100'000'000'000'000},
    {"instruction_start_cycles", &Target::instruction_start_cycles, 0, 1'000'000},
    {"transfer_start_cycles", &Target::transfer_start_cycles, 0, 1'000'000},
});

}  // namespace npu::accelerator
