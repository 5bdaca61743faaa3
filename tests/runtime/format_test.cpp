#include <cstring>

#include "runtime/engine/stream.h"
#include "runtime/format/binary.h"
#include "runtime/format/validate.h"
#include "runtime/heads/detector.h"
#include "runtime/heads/outputs.h"
#include "runtime/support/random.h"
#include "tests/support/helpers.h"
#include "tests/support/models.h"

namespace npu::test {
namespace {

std::string refusal_of(std::string_view file) {
  return error_of([&] { parse_binary(file, "m.npu"); });
}

TEST(Binary, ReadsBackWhatWasWritten) {
  for (int seed = 0; seed <= 6; ++seed) {
    const Model model = seed == 6 ? toy_detector() : random_model(seed);
    const std::string file = serialize_binary(model);
    const Model read = parse_binary(file, "m.npu");
    EXPECT_EQ(serialize_binary(read), file);
    // The toy's boxes are plain distances, which a runtime of format 1 would read as 0.
    EXPECT_EQ(read.format_version, seed == 6 ? 2 : 1);
    EXPECT_EQ(read.layers.back().inputs, model.layers.back().inputs);
    EXPECT_EQ(read.labels, model.labels);
  }
}

TEST(Binary, RefusesEveryFlippedBitAndEveryCut) {
  const std::string file = serialize_binary(toy_detector());
  for (std::size_t i = 0; i < file.size(); ++i) {
    std::string damaged = file;
    damaged[i] = static_cast<char>(damaged[i] ^ (1 << i % 8));
    ASSERT_THAT(refusal_of(damaged), HasSubstr("damaged")) << "byte " << i;
    ASSERT_THAT(refusal_of(file.substr(0, i)), HasSubstr(i == 0 ? "empty" : "cut off"))
        << i << " bytes";
  }
  EXPECT_THAT(refusal_of(file + "x"), HasSubstr("damaged"));
}

TEST(Binary, OfANewerFormatNamesBothVersions) {
  std::string file = serialize_binary(toy_detector());
  file[12] = 7;
  mend_checksum(file);
  EXPECT_THAT(refusal_of(file), testing::ContainsRegex("format version 7.*up to version 2"));
}

TEST(Binary, ThatIsAnOnnxFileSaysHowToCompileIt) {
  EXPECT_THAT(refusal_of("\x08\x08\x12\x07pytorch"), HasSubstr("npu compile"));
}

/// Under the sanitizers this shows that validation leaves nothing out.
TEST(Binary, ThatIsChangedBehindItsChecksumIsRefusedOrRuns) {
  Random random(1);
  int refused = 0;
  int ran = 0;
  for (int seed = 0; seed <= 4; ++seed) {
    const std::string file = serialize_binary(seed == 4 ? toy_detector() : random_model(seed));
    std::uint64_t description = 0;
    std::memcpy(&description, &file[24], sizeof description);
    for (int round = 0; round < 120; ++round) {
      std::string changed = file;
      changed[32 + random.below(static_cast<std::int64_t>(description))] ^=
          static_cast<char>(1 << random.below(8));
      mend_checksum(changed);
      try {
        const auto model = std::make_shared<const Model>(parse_binary(changed, "m.npu"));
        Results results;
        Stream(model, {"cpu", 1})
            .run({{model->inputs[0].name, Array(ElementType::kFloat32, model->inputs[0].shape)}},
                 results);
        EXPECT_FALSE(model_outputs(results).empty());
        ++ran;
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 200);
  EXPECT_GT(ran, 20);
}

TEST(Validation, NamesTheLayerAndItsFault) {
  const auto complaint = [](void (*spoil)(Model&)) {
    Model model = toy_detector();
    spoil(model);
    return refusal_of(serialize_binary(model));
  };
  EXPECT_THAT(complaint([](Model& model) { model.layers[1].inputs[0].offset = 1; }),
              HasSubstr("the layer \"classes\" reaches outside a tensor"));
  EXPECT_THAT(
      complaint([](Model& model) {
        std::get<NarrowKernel>(std::get<Convolution>(model.layers[1].operation).kernel).bias[0] =
            0x7FFFFFF0;
      }),
      HasSubstr("could overflow its accumulator"));
  EXPECT_THAT(complaint([](Model& model) { model.segments[0].uploads.clear(); }),
              HasSubstr("before it is written"));
  EXPECT_THAT(complaint([](Model& model) { model.tensors[1].scale = 0; }),
              HasSubstr("has a scale outside"));
}

}  // namespace
}  // namespace npu::test
