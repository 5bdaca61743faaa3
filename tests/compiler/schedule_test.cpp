#include "compiler/schedule/schedule.h"

#include <set>

#include "compiler/targets/targets.h"
#include "inspect/profile.h"
#include "runtime/accelerator/program.h"
#include "runtime/engine/stream.h"
#include "runtime/heads/detector.h"
#include "runtime/heads/outputs.h"
#include "runtime/support/random.h"
#include "tests/support/helpers.h"
#include "tests/support/models.h"

namespace npu::accelerator {
namespace {

using test::ElementsAre;
using test::error_of;
using test::HasSubstr;
using test::random_input;
using test::random_model;
using test::toy_detector;

Target with_memory(std::int64_t bytes) {
  Target target = load_target("edge13");
  target.sram_bytes = bytes;
  // With quick transfers, even these small models are worth cutting into parts.
  target.transfer_start_cycles = 1;
  return target;
}

Program schedule_quietly(const Model& model, const Target& target) {
  Reporter silent;
  return schedule(model, target, silent);
}

std::int64_t needed_memory(const Model& model) {
  const std::string message = error_of([&] { schedule_quietly(model, with_memory(1)); });
  return std::stoll(message.substr(message.find("needs ") + 6));
}

NamedArrays outputs_on(const char* device, Model model, const Program& program,
                       const NamedArrays& input) {
  model.schedule = write_program(program);
  Results results;
  Stream(std::make_shared<const Model>(std::move(model)), {device, 1}).run(input, results);
  return model_outputs(results);
}

/// With only its last tensors as outputs, so that the others can stay on chip.
Model with_few_outputs(Model model) {
  model.outputs.erase(model.outputs.begin(), model.outputs.begin() + 3);
  return model;
}

TEST(Schedules, GiveTheBytesOfTheCpuAtAnyMemory) {
  std::set<int> ways;
  for (int seed = 0; seed < 24; ++seed) {
    const Model model = seed % 3 == 0 ? random_model(seed) : with_few_outputs(random_model(seed));
    const NamedArrays input = random_input(model, seed);
    const std::int64_t least = needed_memory(model);
    const NamedArrays wanted = outputs_on("cpu", model, {}, input);
    for (const Target& target :
         {built_in_targets()[seed % 3], with_memory(least + 12000), with_memory(least + 2000)}) {
      const Program program = schedule_quietly(model, target);
      ASSERT_TRUE(outputs_on("sim", model, program, input) == wanted)
          << "seed " << seed << ", " << target.sram_bytes << " bytes";
      const Profile profile = profile_program(model, program);
      EXPECT_LE(profile.frame.sram_peak_bytes, target.sram_bytes);
      EXPECT_GE(profile.frame.cycles, profile.compute_bound);
      for (const Context& context : program.contexts) ways.insert(std::min(context.bands, 2));
    }
  }
  EXPECT_THAT(ways, ElementsAre(0, 1, 2)) << "tiles, whole layers and bands should all be met";
}

TEST(Schedules, NeedJustTheMemoryThatTheyAskFor) {
  const Model model = toy_detector();
  const std::int64_t least = needed_memory(model);
  EXPECT_THAT(error_of([&] { schedule_quietly(model, with_memory(least - 1)); }),
              HasSubstr("at least " + std::to_string(least)));
  const Program program = schedule_quietly(model, with_memory(least));
  const NamedArrays input = {{"images", Array(ElementType::kFloat32, model.inputs[0].shape)}};
  EXPECT_TRUE(outputs_on("sim", model, program, input) == outputs_on("cpu", model, program, input));
}

class SpoiledSchedule : public testing::TestWithParam<int> {
 protected:
  /// Calls `spoil` for some instructions in turn. It returns whether it has changed the program.
  void expect_caught(const std::function<bool(Program&, int)>& spoil) {
    const Model model = with_few_outputs(random_model(GetParam()));
    const NamedArrays input = random_input(model, 1);
    const Program sound = schedule_quietly(model, with_memory(needed_memory(model) + 6000));
    int spoiled = 0;
    for (int tries = 0; tries < 200 && spoiled < 12; ++tries) {
      Program program = sound;
      const auto index = static_cast<int>(random_.below(std::ssize(program.instructions)));
      if (!spoil(program, index)) continue;
      ++spoiled;
      SCOPED_TRACE(index);
      EXPECT_THAT(error_of([&] { outputs_on("sim", model, program, input); }),
                  testing::AnyOf(HasSubstr("trapped"), HasSubstr("invalid")));
    }
    EXPECT_EQ(spoiled, 12);
  }

  Random random_{1};
};

TEST_P(SpoiledSchedule, TrapsWithoutAWait) {
  expect_caught([&](Program& program, int index) {
    return std::exchange(program.instructions[index].waits[random_.below(kEngines)], 0) > 0;
  });
}

TEST_P(SpoiledSchedule, TrapsWithAnAddressMoved) {
  expect_caught([&](Program& program, int index) {
    program.instructions[index].buffers.back().address +=
        1 + random_.below(random_.below(2) == 0 ? 8 : 100000);
    return true;
  });
}

TEST_P(SpoiledSchedule, TrapsWithATileDropped) {
  expect_caught([&](Program& program, int index) {
    program.instructions.erase(program.instructions.begin() + index);
    for (Context& context : program.contexts) {
      if (index >= 0 && index < context.instructions) {
        --context.instructions;
        break;
      }
      index -= context.instructions;
    }
    return true;
  });
}

INSTANTIATE_TEST_SUITE_P(Seeds, SpoiledSchedule, testing::Values(2, 4, 5));

}  // namespace
}  // namespace npu::accelerator
