#include <set>

#include "runtime/detections/detector.h"
#include "runtime/devices/cpu/instruction_set.h"
#include "runtime/format/validate.h"
#include "runtime/session/session.h"
#include "tests/support/helpers.h"
#include "tests/support/models.h"

namespace npu::test {
namespace {

NamedArrays run_on(const Model& model, const NamedArrays& input, std::string_view instructions,
                   int threads) {
  const ForcedInstructionSet forced(instructions);
  Session session(std::make_shared<const Model>(model), {"cpu", threads});
  EXPECT_EQ(session.device().variant(), instructions);
  Results results;
  session.run(input, results);
  return model_outputs(results);
}

class EveryPath : public testing::TestWithParam<const cpu::InstructionSet*> {};

TEST_P(EveryPath, GivesTheReferenceBytes) {
  if (!GetParam()->is_supported()) GTEST_SKIP() << "this processor lacks " << GetParam()->name;
  std::set<float> values;
  for (int seed = 0; seed < 240; ++seed) {
    const Model model = random_model(seed);
    ASSERT_NO_THROW(validate(model)) << "seed " << seed;
    const NamedArrays input = random_input(model, seed);
    const NamedArrays wanted = run_on(model, input, "scalar", 1);
    const NamedArrays got = run_on(model, input, GetParam()->name, 1 + seed / 2 % 3);
    for (const auto& [name, array] : wanted) {
      ASSERT_TRUE(got.at(name) == array)
          << "seed " << seed << ", " << kind_name(model.layers[std::stoi(name) - 1].operation);
    }
    if (seed % 2 == 0)
      values.insert(wanted.at("3").as<float>().begin(), wanted.at("3").as<float>().end());
  }
  EXPECT_GT(values.size(), 400U) << "the layers saturate, and so test little";
}

INSTANTIATE_TEST_SUITE_P(Cpu, EveryPath,
                         testing::ValuesIn(cpu::instruction_sets().begin(),
                                           cpu::instruction_sets().end()),
                         [](const auto& each) { return std::string(each.param->name); });

TEST(Paths, AnUnknownOneNamesThoseThatExist) {
  const ForcedInstructionSet forced("mmx");
  EXPECT_THAT(error_of(cpu::choose_instruction_set),
              testing::AllOf(HasSubstr("mmx"), HasSubstr("scalar")));
}

TEST(Devices, AnUnknownOneNamesThoseThatExist) {
  const auto model = std::make_shared<const Model>(toy_detector());
  EXPECT_THAT(error_of([&] { Session(model, {"tpu", 1}); }), HasSubstr("auto, cpu, sim"));
}

TEST(Sessions, RefuseAnInputOfAnotherShape) {
  Session session(std::make_shared<const Model>(toy_detector()), {"cpu", 1});
  Results results;
  EXPECT_THAT(error_of([&] {
                session.run({{"images", Array(ElementType::kFloat32, {3, 64, 64})}}, results);
              }),
              HasSubstr("[1, 64, 64, 3]"));
  EXPECT_THAT(error_of([&] { session.run(NamedArrays{}, results); }),
              HasSubstr("\"images\" is missing"));
}

}  // namespace
}  // namespace npu::test
