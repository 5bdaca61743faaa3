// libFuzzer's entry points. NPU_FUZZ_TARGET names the target, and the current folder is its own.
#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>

#include "runtime/support/error.h"
#include "tests/fuzz/targets.h"

namespace npu::test {
namespace {

const std::string& target_name() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread
  static const std::string kName = secure_getenv("NPU_FUZZ_TARGET");
  return kName;
}

void fuzz(std::string_view bytes) {
  static const std::map<std::string, void (*)(const std::filesystem::path&)> kReaders = {
      {"arrays", fuzz_arrays},
      {"labels", fuzz_labels},
      {"onnx", fuzz_onnx},
      {"script", fuzz_script},
      {"target", fuzz_target}};
  if (target_name() == "binary") {
    fuzz_binary(bytes);
    return;
  }
  // Some file systems write a file out to the disk when it is cut to nothing.
  std::filesystem::remove("input");
  std::ofstream("input", std::ios::binary) << bytes;
  kReaders.at(target_name())("input");
}

}  // namespace
}  // namespace npu::test

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    npu::test::fuzz({reinterpret_cast<const char*>(data), size});
  } catch (const npu::Error& error) {
    if (error.advice().empty()) std::abort();
  }
  return 0;
}

/// Changed bytes seldom leave protobuf readable, so there most changes are to whole fields.
std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room,
                                    unsigned seed) {
  using npu::test::target_name;
  npu::Random random(seed);
  if ((target_name() != "binary" && target_name() != "onnx") || random.below(4) == 0)
    return LLVMFuzzerMutate(data, size, room);
  const auto mutate =
      target_name() == "binary" ? npu::test::mutate_binary : npu::test::mutate_message;
  const std::string changed = mutate({reinterpret_cast<const char*>(data), size}, random);
  if (changed.size() > room) return size;
  std::ranges::copy(changed, data);
  return changed.size();
}
}
// NOLINTEND(readability-identifier-naming)
