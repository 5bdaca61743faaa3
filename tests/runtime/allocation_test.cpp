#include <atomic>
#include <cstdlib>
#include <new>

#include "runtime/engine/stream.h"
#include "runtime/heads/detector.h"
#include "tests/support/helpers.h"
#include "tests/support/models.h"

// The sanitizers bring their own, and check that each goes with its delete.
#if !defined(__SANITIZE_ADDRESS__)
namespace {
std::atomic<long> allocations{0};
}  // namespace

void* operator new(std::size_t size) {
  ++allocations;
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept {
  std::free(memory);
}
void operator delete(void* memory, std::size_t /*size*/) noexcept {
  std::free(memory);
}

namespace npu::test {

TEST(Frames, AllocateNothingOnceTheFirstHaveRun) {
  const auto model = std::make_shared<const Model>(toy_detector());
  const long at_start = allocations;
  Stream stream(model, {"cpu", 2});
  ASSERT_GT(allocations, at_start);
  Detector detector(model);
  Results results;
  std::vector<std::uint8_t> pixels(std::size_t{3} * 100 * 80);
  for (std::size_t i = 0; i < pixels.size(); i += 3) pixels[i] = 255;
  std::size_t changed = 1;
  const auto run = [&] {
    pixels[changed += 999] = 40;
    stream.run(Frame::packed(pixels.data(), 100, 80, 300, false), results);
    return detector.detect(results, {}).size();
  };
  History history(Reuse::kLossy);
  for (History* kept : {static_cast<History*>(nullptr), &history}) {
    stream.continue_from(kept);
    for (int frame = 0; frame < 2; ++frame) ASSERT_GT(run(), 0U);
    const long before = allocations;
    for (int frame = 0; frame < 5; ++frame) run();
    EXPECT_EQ(allocations, before);
  }
}

}  // namespace npu::test
#endif
