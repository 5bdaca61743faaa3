#include <cmath>

#include "runtime/arithmetic/fixed_point.h"
#include "runtime/arithmetic/real.h"
#include "runtime/devices/cpu/kernels/double_factor.h"
#include "runtime/support/half.h"
#include "runtime/support/random.h"
#include "tests/support/helpers.h"

namespace npu::test {
namespace {

TEST(FixedPoint, RoundsHalvesUp) {
  EXPECT_EQ(round_shift(5, 1), 3);
  EXPECT_EQ(round_shift(-5, 1), -2);
  EXPECT_EQ(round_shift(-7, 0), -7);
  EXPECT_EQ(multiply_q15(3, 1 << 14), 2);
  EXPECT_EQ(multiply_q15(-3, 1 << 14), -1);
  EXPECT_EQ(scale(1000, {3, 4}), 188);
}

TEST(FixedPoint, Saturates) {
  EXPECT_EQ(rescale(1 << 30, 2, 1 << 14), 1 << 14);
  EXPECT_EQ(rescale(-100, -15, 1 << 14), -(1 << 14));
  EXPECT_EQ(scale(std::int64_t{1} << 60, {kMaxMantissa, 20}), kMaxScaled);
}

/// The example of docs/arithmetic.md.
TEST(FixedPoint, EndsAConvolutionAsDocumented) {
  NarrowKernel kernel{{}, {200}, {2}, {16384}, {384}, 4096};
  kernel.curve.ramp = 4096;
  kernel.curve.constant[5] = 400;
  kernel.curve.linear[5] = 640;
  kernel.curve.quadratic[5] = 64;
  EXPECT_EQ(finish(kernel, 7992, 0, 10 << kResidualBits, 8), 36);
  EXPECT_EQ(finish(kernel, 7992, 0, 10 << kResidualBits, 16), 4608);
}

TEST(FixedPoint, TakesWholeSquareRoots) {
  for (const std::int64_t root : {1L, 2L, 255L, 65536L, 300000001L}) {
    EXPECT_EQ(square_root(root * root), root);
    EXPECT_EQ(square_root(root * root - 1), root - 1);
  }
}

TEST(Real, FollowsTheLibrarysExponential) {
  for (int i = -600; i <= 600; ++i)
    EXPECT_NEAR(exponential(i * 0.37) / std::exp(i * 0.37), 1, 1e-11);
}

TEST(Real, QuantizesToTheNearestAndSaturates) {
  const Tensor tensor{"", {1}, 8, 0.5F, 10};
  EXPECT_EQ(quantize(1.3, tensor), 13);
  EXPECT_EQ(quantize(-1e30, tensor), 0);
  EXPECT_EQ(quantize(HUGE_VAL, tensor), 255);
  EXPECT_EQ(dequantize(13, tensor), 1.5F);
}

TEST(Half, KeepsEveryNumberAndRoundsToEven) {
  for (int bits = 0; bits < 1 << 16; ++bits) {
    const auto value = static_cast<double>(std::bit_cast<Half>(static_cast<std::uint16_t>(bits)));
    if (std::isnan(value)) continue;
    ASSERT_EQ(Half(value).bits, bits);
  }
  EXPECT_EQ(Half(1.0).bits, 0x3C00);
  EXPECT_EQ(Half(2049.0).bits, Half(2048.0).bits);
  EXPECT_EQ(Half(2051.0).bits, Half(2052.0).bits);
  EXPECT_EQ(Half(1e6).bits, 0x7C00);
}

TEST(Factors, ScaleInDoublesAsInIntegers) {
  constexpr std::int64_t kExact = 1 << 29;
  Random random(0);
  for (int i = 0; i < 200000; ++i) {
    const Factor factor{
        (static_cast<int>(random.below(2 * kMaxMantissa + 1)) - kMaxMantissa) >> random.below(20),
        static_cast<int>(random.below(kMaxFactorShift + 1))};
    // Every other value is as near as can be to where the rounding changes.
    const double tie =
        std::ldexp(random.below(1 << 16) - 32767.5, factor.shift) / (factor.mantissa | 1);
    const double any = std::ldexp(random.uniform(-1, 1), static_cast<int>(random.below(51)));
    const std::int64_t value = std::llround(i % 2 == 0 && std::abs(tie) < 0x1p50 ? tie : any);
    const int got = cpu::scale_double(cpu::to_double(value), cpu::DoubleFactor::from(factor));
    ASSERT_EQ(bounded(got, -kExact, kExact), bounded(scale(value, factor), -kExact, kExact))
        << value << " × " << factor.mantissa << " >> " << factor.shift;
  }
}

}  // namespace
}  // namespace npu::test
