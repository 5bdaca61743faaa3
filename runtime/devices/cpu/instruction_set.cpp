#include "runtime/devices/cpu/instruction_set.h"

#include <array>
#include <cstdlib>

#include "runtime/support/error.h"
#include "runtime/support/text.h"

namespace npu::cpu {

constinit const InstructionSet kScalar{
    "scalar", [] { return true; }, {compute_rows, convert_colors, swap_red_and_blue, take_changes}};

std::span<const InstructionSet* const> instruction_sets() {
  static constexpr std::array kAll = {
#if defined(__x86_64__)
      &kAmx, &kAvx512Vnni, &kAvxVnni, &kAvx2,
#elif defined(__aarch64__)
      &kNeonMatrix, &kNeonDot, &kNeon,
#endif
      &kScalar};
  return kAll;
}

const InstructionSet& choose_instruction_set() {
  const char* variable = std::getenv("NPU_ISA");  // NOLINT(concurrency-mt-unsafe): we never set it
  const std::string_view wanted = variable == nullptr ? "" : variable;
  std::vector<std::string> supported;
  for (const InstructionSet* set : instruction_sets()) {
    if (!set->is_supported()) continue;
    if (wanted.empty() || wanted == set->name) return *set;
    supported.emplace_back(set->name);
  }
  throw Error(fmt::format("NPU_ISA is \"{}\", which this processor or build does not have", wanted),
              fmt::format("Unset it, or choose one of: {}.", join(supported, ", ")));
}

}  // namespace npu::cpu
