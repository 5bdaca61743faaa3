// Programs that are small enough to work out on paper, by the rules of docs/accelerator.md.
#include "runtime/accelerator/machine.h"

#include "runtime/accelerator/program.h"
#include "runtime/accelerator/tile.h"
#include "runtime/engine/stream.h"
#include "runtime/format/validate.h"
#include "tests/support/helpers.h"

namespace npu::accelerator {
namespace {

using test::ElementsAre;
using test::error_of;
using test::HasSubstr;

const Target kPaperTarget = {"paper", 8, 32, 32, 256, 800'000'000, 8192, 4'000'000'000, 16, 500};

/// A pointwise convolution of 4×4 pixels from 40 channels to 48.
Model pointwise_model() {
  Model model;
  const Shape input = {1, 4, 4, 40};
  const Shape output = {1, 4, 4, 48};
  model.inputs = {{"x", ElementType::kFloat32, input}};
  model.tensors = {{"x", input}, {"y", output}};
  const NarrowKernel kernel{std::vector<std::int8_t>(1920),
                            std::vector<std::int32_t>(48),
                            std::vector<std::int8_t>(48),
                            std::vector<std::int16_t>(48),
                            {}};
  model.layers = {
      {{"conv"}, {dense_view(0, input)}, 1, Convolution{{}, {}, 1, std::nullopt, kernel}}};
  model.segments = {{std::nullopt, {{"x", dense_view(0, input)}}, 1, {}}};
  model.outputs = {{{"y", ElementType::kFloat32, output},
                    Output::Source::kDevice,
                    {output, {{Shape(4), dense_view(1, output)}}}}};
  validate(model);
  return model;
}

/// The upper and the lower half of the picture, each loaded, computed and stored.
Program two_halves() {
  const Buffer parameters{0};
  const Buffer input{3000, 640};
  const Buffer output{4000, 768};
  Program program{kPaperTarget,
                  {{1, 7, 1, ""}},
                  {{Opcode::kLoadParameters, 0, 0, whole_region({1, 4, 4, 48}), {parameters}}}};
  for (const int half : {0, 1}) {
    program.instructions.insert(
        program.instructions.end(),
        {{Opcode::kLoadSpan, 0, 0, {{320L * half}, {320}}, {input}},
         {Opcode::kCompute,
          0,
          0,
          {{0, 2L * half, 0, 0}, {1, 2, 4, 48}},
          {input, parameters, output},
          {2 + half, 0, 0, 0}},
         {Opcode::kStoreSpan, 0, 0, {{384L * half}, {384}}, {output}, {0, 0, 1 + half, 0}}});
  }
  return program;
}

std::string trap_of(const std::function<void(std::vector<Instruction>&)>& spoil) {
  Model model = pointwise_model();
  Program program = two_halves();
  spoil(program.instructions);
  program.contexts[0].instructions = static_cast<int>(program.instructions.size());
  model.schedule = write_program(program);
  return error_of([&] {
    Results results;
    Stream(std::make_shared<const Model>(model), {"sim", 1})
        .run({{"x", Array(ElementType::kFloat32, {1, 4, 4, 40})}}, results);
  });
}

TEST(Machine, RunsItsEnginesSideBySideOnOneBus) {
  const Model model = pointwise_model();
  const Program program = two_halves();
  Machine machine(model, program);
  machine.run_dry();
  EXPECT_THAT(
      machine.times(),
      ElementsAre(
          Interval{0, 952},      // 500 + (1920 + 48 × 7) / 5, rounded up
          Interval{952, 1516},   // 500 + 320 / 5
          Interval{1516, 1536},  // 16 + 1 × 2 × 2 steps
          Interval{1536, 2157},  // ready at 2036, but the load has the bus until 2080; then 384 / 5
          Interval{1516, 2080}, Interval{2080, 2100}, Interval{2157, 2734}));
  EXPECT_EQ(machine.cycles(), 2734);
}

TEST(Timing, CountsIdleLanesWidthsAndGroups) {
  Model model = pointwise_model();
  Layer& layer = model.layers[0];
  auto& convolution = std::get<Convolution>(layer.operation);
  const auto work = [&](const Shape& size) { return count_work(kPaperTarget, model, layer, size); };
  convolution.rows.size = convolution.columns.size = 3;
  EXPECT_EQ(work({1, 3, 3, 33}).array, 2 * 9 * 2 * 2);
  EXPECT_EQ(work({1, 3, 3, 33}).vector, 2);
  convolution.kernel = WideKernel{};
  EXPECT_EQ(work({1, 3, 3, 33}).array, 2 * 72);
  model.tensors[0].bits = 16;
  EXPECT_EQ(work({1, 3, 3, 33}).array, 4 * 72);
  // Groups of 5 inputs and 6 outputs: five fit the diagonal, so eight take two steps.
  convolution.groups = 8;
  EXPECT_EQ(work({1, 2, 4, 48}).array, 4 * 9 * 2);
  layer.operation = MaxPool{{2}, {2}};
  EXPECT_EQ(work({1, 4, 4, 40}).cycles(), 4 * 640 / 256);
}

TEST(Machine, TrapsAnAccessOutOfRange) {
  EXPECT_THAT(trap_of([](auto& all) { all[0].buffers[0].address = 8192 - 2255; }),
              HasSubstr("out of range: it reaches address 8192"));
}

TEST(Machine, TrapsAReadBeforeTheDataHasArrived) {
  EXPECT_THAT(trap_of([](auto& all) { all[2].waits = {}; }),
              HasSubstr("instruction 2 (convolution for \"conv\") reads address 3000 before its "
                        "data has arrived"));
  EXPECT_THAT(trap_of([](auto& all) { all[5].waits = {}; }),
              HasSubstr("does not wait for instruction 4"));
}

TEST(Machine, TrapsADeadlock) {
  EXPECT_THAT(trap_of([](auto& all) { all[1].waits = {0, 1, 0, 0}; }), HasSubstr("deadlock"));
}

TEST(Machine, TrapsAResultThatIsNotWhole) {
  EXPECT_THAT(trap_of([](auto& all) { all.pop_back(); }), HasSubstr("the host would read \"y\""));
}

TEST(Programs, AreCheckedBeforeTheyRun) {
  EXPECT_THAT(trap_of([](auto& all) { all[2].region.start[1] = 3; }),
              HasSubstr("instruction 2 reaches outside its tensor"));
  EXPECT_THAT(trap_of([](auto& all) { all[2].layer = 1; }), HasSubstr("another context"));
  EXPECT_THAT(trap_of([](auto& all) { all[2].buffers.pop_back(); }),
              HasSubstr("number of buffers"));
}

TEST(Programs, OfAnotherVersionStopOnlyTheSimulator) {
  Model model = pointwise_model();
  EXPECT_THAT(error_of([&] { read_program(model); }), HasSubstr("--target"));
  model.schedule = {2, "later", 1, "?"};
  const auto shared = std::make_shared<const Model>(model);
  EXPECT_THAT(error_of([&] { Stream(shared, {"sim", 1}); }), HasSubstr("version 2"));
  EXPECT_EQ(Stream(shared, {"auto", 1}).engine()->device->info.name, "cpu");
}

}  // namespace
}  // namespace npu::accelerator
