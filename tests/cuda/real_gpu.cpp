#include "runtime/devices/cuda/loader.h"
#include "tests/cuda/compare.h"

namespace npu::test {

std::optional<std::string> find_lack_of_gpu() {
  try {
    if (cuda::describe_gpu().starts_with("emulated")) return "needs a GPU: this one is emulated";
    return std::nullopt;
  } catch (const Error& error) {
    return std::string("needs a GPU: ") + error.what();
  }
}

}  // namespace npu::test
