#include <deque>
#include <set>

#include "runtime/arithmetic/transfer.h"
#include "runtime/devices/cpu/arena.h"
#include "runtime/devices/cpu/layer_job.h"
#include "runtime/engine/preprocessor.h"
#include "runtime/format/validate.h"
#include "runtime/support/random.h"
#include "tests/support/guarded.h"
#include "tests/support/helpers.h"
#include "tests/support/models.h"
#include "tests/support/noise_frame.h"
#if defined(__x86_64__)
#include "runtime/devices/cpu/kernels/avx2_tile.h"
#include "runtime/devices/cpu/kernels/avx2_words.h"
#endif

namespace npu::test {
namespace {

using Bytes = std::vector<std::uint8_t>;

/// Every tensor's bytes, and the slack behind them, which must stay as it was.
std::vector<Bytes> run_guarded(const Model& model, int seed, const cpu::InstructionSet& path,
                               int threads) {
  std::deque<GuardedBytes> buffers;
  std::vector<std::uint8_t*> addresses;
  for (const Tensor& tensor : model.tensors) {
    const auto bytes =
        buffers.emplace_back(tensor.size_in_bytes() + cpu::kReadSlack, seed % 7 != 0).bytes();
    std::ranges::fill(bytes, 0xA5);
    std::ranges::copy(tensor.constant, bytes.begin());
    addresses.push_back(bytes.data());
  }
  const Memory memory{model.tensors, addresses};
  if (!model.inputs.empty())
    upload(random_input(model, seed).at("x").view(), model.segments[0].uploads[0], memory);
  ThreadTeam team(threads);
  for (const Layer& layer : model.layers) {
    std::vector<Scratch> scratch(threads);
    const cpu::LayerWeights weights =
        cpu::pack_weights(layer, model.tensors, path, cpu::Usage::kWholeMaps);
    cpu::LayerJob(layer, weights, memory, path, scratch).run(team, scratch);
  }
  std::vector<Bytes> tensors;
  tensors.reserve(buffers.size());
  for (const GuardedBytes& buffer : buffers)
    tensors.emplace_back(buffer.bytes().begin(), buffer.bytes().end());
  return tensors;
}

Bytes preprocess_guarded(const Frame& frame, const Preprocessing& steps, std::string_view path) {
  const ForcedInstructionSet forced(path);
  ThreadTeam team(2);
  const GuardedBytes pixels(std::size_t{1} * steps.width * steps.height * steps.channels(), true);
  Preprocessor(steps, team).run(frame, pixels.bytes().data());
  return {pixels.bytes().begin(), pixels.bytes().end()};
}

void expect_reference_bytes(const cpu::InstructionSet& path) {
  std::set<int> values;
  for (int seed = 0; seed < 386; ++seed) {
    const Model model = seed < 240   ? random_model(seed)
                        : seed < 246 ? large_random_model(seed)
                        : seed < 286 ? random_3x3_model(seed)
                                     : random_depthwise_model(seed);
    ASSERT_NO_THROW(validate(model)) << "seed " << seed;
    const std::vector<Bytes> wanted = run_guarded(model, seed, cpu::kScalar, 1);
    const std::vector<Bytes> got = run_guarded(model, seed, path, 1 + seed / 2 % 3);
    for (const Layer& layer : model.layers) {
      ASSERT_TRUE(got[layer.output] == wanted[layer.output])
          << "seed " << seed << ", tensor " << layer.output << ", " << kind_name(layer.operation);
    }
    if (seed < 246 && model.tensors[3].bits == 8) values.insert(wanted[3].begin(), wanted[3].end());
  }
  EXPECT_GT(values.size(), 200U) << "the layers saturate, and so test little";
}

class EveryPath : public testing::TestWithParam<const cpu::InstructionSet*> {
 protected:
  void SetUp() override {
    if (!GetParam()->is_supported()) GTEST_SKIP() << "this processor lacks " << GetParam()->name;
  }
};

TEST_P(EveryPath, GivesTheReferenceBytes) {
  expect_reference_bytes(*GetParam());
}

TEST_P(EveryPath, LooksUpEveryByteInRowsOfAnyLength) {
  if (GetParam()->vectors == nullptr) GTEST_SKIP() << "the reference has no such kernel";
  Random random(1);
  Bytes table(256);
  std::ranges::generate(table, [&] { return pick(random, 0, 255); });
  for (std::size_t count = 1; count <= 320; ++count) {
    const GuardedBytes input(count, true);
    const GuardedBytes output(count, true);
    for (std::size_t i = 0; i < count; ++i) input.bytes()[i] = (count + 7 * i) % 256;
    GetParam()->vectors->look_up(table.data(), input.bytes().data(), output.bytes().data(),
                                 std::ssize(input.bytes()));
    for (std::size_t i = 0; i < count; ++i)
      ASSERT_EQ(output.bytes()[i], table[input.bytes()[i]]) << i << " of " << count;
  }
}

TEST_P(EveryPath, PreprocessesAsTheReferenceDoes) {
  for (int seed = 0; seed < 300; ++seed) {
    Random random(seed);
    std::deque<GuardedBytes> planes;
    const Frame frame = noise_frame(random, planes);
    const bool fits = seed % 5 == 0;
    const Preprocessing steps{.height = fits ? frame.area.height : pick(random, 1, 24),
                              .width = fits ? frame.area.width : pick(random, 1, 120),
                              .color = static_cast<ColorOrder>(seed % 3),
                              .resize = static_cast<ResizeMode>(seed % 4)};
    ASSERT_TRUE(preprocess_guarded(frame, steps, GetParam()->name) ==
                preprocess_guarded(frame, steps, "scalar"))
        << "seed " << seed;
  }
}

INSTANTIATE_TEST_SUITE_P(Cpu, EveryPath,
                         testing::ValuesIn(cpu::instruction_sets().begin(),
                                           cpu::instruction_sets().end()),
                         [](const auto& each) { return std::string(each.param->name); });

#if defined(__x86_64__)
TEST(Paths, AvxVnniGivesTheReferenceBytesInTheEncodingOfAvx512) {
  if (!cpu::kAvx512Vnni.is_supported()) GTEST_SKIP() << "this processor lacks avx512vnni";
  cpu::VectorKernels vectors = *cpu::kAvxVnni.vectors;
  vectors.convolve = cpu::avx2::convolve<cpu::avx2::Dots::kEvex>;
  vectors.multiply_windows = cpu::avx2::multiply_windows<cpu::avx2::Dots::kEvex>;
  cpu::InstructionSet path = cpu::kAvxVnni;
  path.vectors = &vectors;
  expect_reference_bytes(path);
}
#endif

bool suits_winograd(const Model& model) {
  return cpu::WinogradWeights::pack(model.layers.back(), model.tensors) != nullptr;
}

TEST(Winograd, IsTestedByManyOfTheRandomModels) {
  int count = 0;
  for (int seed = 246; seed < 286; ++seed) count += suits_winograd(random_3x3_model(seed)) ? 1 : 0;
  EXPECT_GE(count, 10);
}

TEST(Winograd, IsExactUpToTheLargestSumsThatItTakes) {
  constexpr std::int64_t kChannels = 128;
  constexpr int kLargestTotal = ((1 << 25) - 1) / 255;
  const Shape shape = {1, 16, 16, kChannels};
  for (const int sign : {1, -1}) {
    for (const int total : {kLargestTotal, kLargestTotal + 1}) {
      // On inputs of 255 the sum cancels the bias, so that the output shows its lowest bits.
      NarrowKernel kernel{{}, {-255 * sign * total + 99 * 32}, {0}, {kMaxInt16}, {.ramp = 1 << 14}};
      for (int left = total; std::ssize(kernel.weights) < 9 * kChannels;
           left -= std::min(left, 127))
        kernel.weights.push_back(static_cast<std::int8_t>(sign * std::min(left, 127)));
      const Model model{.tensors = {{.shape = shape, .constant = Bytes(count_elements(shape), 255)},
                                    {.shape = {1, 14, 14, 1}}},
                        .layers = {{{},
                                    {dense_view(0, shape)},
                                    1,
                                    Convolution{.rows = {3}, .columns = {3}, .kernel = kernel}}}};
      EXPECT_EQ(suits_winograd(model), total == kLargestTotal);
      Bytes output = run_guarded(model, 1, cpu::choose_instruction_set(), 1)[1];
      output.resize(model.tensors[1].size_in_bytes());
      EXPECT_THAT(output, testing::Each(99));
    }
  }
}

TEST(Paths, AnUnknownOneNamesThoseThatExist) {
  const ForcedInstructionSet forced("mmx");
  EXPECT_THAT(error_of(cpu::choose_instruction_set),
              testing::AllOf(HasSubstr("mmx"), HasSubstr("scalar")));
}

}  // namespace
}  // namespace npu::test
