#include <cmath>

#include "compiler/lower/activation.h"
#include "compiler/lower/factor.h"
#include "tests/support/helpers.h"

namespace npu::test {
namespace {

/// x times the operator's result on x.
Function gated(const std::string& type) {
  Graph graph;
  graph.opsets[""] = 17;
  graph.nodes = {{"gate", type, {"x"}, {"gate"}}, {"product", "Mul", {"x", "gate"}, {"y"}}};
  return {graph, "x", "y"};
}

double silu(double x) {
  return x / (1 + std::exp(-x));
}

TEST(Curves, FollowSiluWithinAFractionOfAStep) {
  for (const double top : {2.0, 8.0, 30.0, 120.0}) {
    const Activation activation{gated("Sigmoid"), top / 250, -5, 250};
    const auto [curve, unit, error, lead] = fit_curve(activation);
    for (int position = -16384; position <= 16384; position += 7) {
      const double got = evaluate(curve, position) / 32.0;
      ASSERT_NEAR(std::clamp(got, -5.0, 250.0),
                  std::clamp(silu(position * unit) / activation.step, -5.0, 250.0), 0.2)
          << "up to " << top << ", at " << position * unit;
    }
  }
}

TEST(Curves, FollowSiluIntoItsDipWhereTheRangeIsSmall) {
  for (const double top : {0.05, 0.2, 0.5, 1.0}) {
    const double step = (top + 0.25) / 255;
    const Activation activation{gated("Sigmoid"), step, -0.25 / step, top / step};
    const auto [curve, unit, error, lead] = fit_curve(activation);
    for (int hundredths = -600; hundredths <= 0; hundredths += 7) {
      const int position = saturate16(std::llround(hundredths / 100.0 / unit));
      ASSERT_NEAR(std::max(evaluate(curve, position) / 32.0 * step, -0.25),
                  std::max(silu(hundredths / 100.0), -0.25), 0.002)
          << "up to " << top << ", at " << hundredths;
    }
  }
}

TEST(Curves, AreExactForTheIdentity) {
  const auto [curve, unit, error, lead] = fit_curve({std::nullopt, 0.1, -100, 155});
  for (int steps = -100; steps <= 155; ++steps) {
    for (const double off : {-0.4, 0.4}) {
      ASSERT_EQ(
          round_shift(evaluate(curve, static_cast<int>(std::lround((steps + off) * 0.1 / unit))),
                      kFractionBits),
          steps);
    }
  }
}

TEST(Knots, FollowSiluWithinAStepOfSixteenBits) {
  const Activation activation{gated("Sigmoid"), 40.0 / 65535, -500, 65035};
  const FittedKnots fitted = fit_knots(activation);
  const WideKernel kernel{{}, {0}, {{}}, fitted.origin, fitted.knots, {}};
  for (int position = -fitted.origin; position * fitted.unit < 39; position += 1001) {
    ASSERT_NEAR(static_cast<double>(finish(kernel, position, 0, 0)),
                silu(position * fitted.unit) / activation.step, 1);
  }
}

TEST(Factors, KeepNineteenBitsAndSaturate) {
  for (const double value : {1e-9, -0.3, 0.999999, 7.0, 123456.0}) {
    const Factor factor = to_factor(value);
    EXPECT_NEAR(std::ldexp(factor.mantissa, -factor.shift) / value, 1, 0x1p-19);
  }
  EXPECT_EQ(to_factor(1e30), (Factor{kMaxMantissa, 0}));
}

}  // namespace
}  // namespace npu::test
