// Makes docs/operators.md from the tables that decide what runs on the device.
#include <fmt/ranges.h>

#include "compiler/fuse/cluster.h"
#include "compiler/fuse/rules/rules.h"
#include "tests/support/helpers.h"

namespace npu::test {
namespace {

std::string make_page() {
  std::string page = R"(# Operators

Any model that ONNX Runtime takes compiles. The operators below run on the device, at 8 or 16 bits,
when their values are floats of a fixed shape, with at most 8 axes. All others run
on the host, and `npu parse` tells which and why. Nodes that depend on no data are computed once, by
the compiler.

This page is made from the compiler's tables. After changing them, run
`NPU_WRITE_DOCS=1 build/tests/compiler-tests`.

| operator | becomes | limits and notes |
|---|---|---|
)";
  for (const Rule& rule : all_rules()) {
    page +=
        fmt::format("| {} | {} | {} |\n", fmt::join(rule.kinds, ", "), rule.becomes, rule.limits);
  }
  page += "\nThese are first spelled with others:\n\n| operator | becomes |\n|---|---|\n";
  for (const Decomposition& each : decompositions()) {
    page += fmt::format("| {} | {} |\n", fmt::join(each.kinds, ", "), each.becomes);
  }
  return page + fmt::format(
                    "\nA function is made of: {}.\n\nIt ends a convolution at no cost if it has "
                    "only: {}, and Div by a constant.\n",
                    fmt::join(pointwise_operators(), ", "), fmt::join(fusable_operators(), ", "));
}

TEST(OperatorsPage, IsWhatTheTablesSay) {
  const std::string path = NPU_SOURCE_FOLDER "/docs/operators.md";
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets it
  if (std::getenv("NPU_WRITE_DOCS") != nullptr) write_file(path, make_page());
  EXPECT_EQ(read_file(path, "page"), make_page());
}

}  // namespace
}  // namespace npu::test
