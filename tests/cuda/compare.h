// The cuda device against the cpu.
#pragma once

#include <optional>

#include "runtime/engine/stream.h"
#include "tests/support/helpers.h"

namespace npu::test {

/// Why these tests cannot run, if they cannot. Each program that has them defines it.
std::optional<std::string> find_lack_of_gpu();

class OnGpu : public testing::Test {
 protected:
  void SetUp() override {
    if (const std::optional<std::string> lack = find_lack_of_gpu()) GTEST_SKIP() << *lack;
  }
};

/// Both devices, with one model.
struct Pair {
  explicit Pair(Model given);

  template <typename Input>
  void run(const Input& input) {
    cpu.run(input, wanted);
    cuda.run(input, got);
  }

  std::shared_ptr<const Model> model;
  Stream cpu;
  Stream cuda;
  Results wanted;
  Results got;
};

/// Every byte of every result tensor.
testing::AssertionResult have_same_tensors(const Results& got, const Results& wanted);

/// Every bit of every candidate above the score, and of its box.
testing::AssertionResult have_same_detections(const Results& got, const Results& wanted,
                                              float score);

/// Runs a model that takes "x" on both devices.
testing::AssertionResult gives_same_bytes(const Model& model, int seed);

/// The toy detector's picture, with a red cell and a blue one where the seed says.
class ToyPicture {
 public:
  explicit ToyPicture(int seed);
  [[nodiscard]] Frame frame() const;

 private:
  std::vector<std::uint8_t> pixels_;
};

/// A head of any family and bits, whose two levels are views of a copy of "x".
Model random_head(int seed);

}  // namespace npu::test
