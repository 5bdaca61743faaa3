#pragma once

#include <cstdlib>
#include <string>
#include <string_view>

namespace npu::test {

/// Sets NPU_ISA for as long as it lives.
class ForcedInstructionSet {
 public:
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads the environment then
  explicit ForcedInstructionSet(std::string_view name) {
    setenv("NPU_ISA", std::string(name).c_str(), 1);
  }
  ~ForcedInstructionSet() { unsetenv("NPU_ISA"); }
  // NOLINTEND(concurrency-mt-unsafe)
  ForcedInstructionSet(const ForcedInstructionSet&) = delete;
  ForcedInstructionSet& operator=(const ForcedInstructionSet&) = delete;
};

}  // namespace npu::test
