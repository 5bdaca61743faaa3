#include <thread>

#include "runtime/engine/stream_pool.h"
#include "runtime/format/binary.h"
#include "tests/support/helpers.h"
#include "tests/support/models.h"

namespace npu::test {
namespace {

TEST(Devices, AnUnknownOneNamesThoseThatExist) {
  const auto model = std::make_shared<const Model>(toy_detector());
  EXPECT_THAT(error_of([&] { Stream(model, {"tpu", 1}); }), HasSubstr("auto, cpu, sim, cuda"));
}

TEST(Streams, RefuseAnInputOfAnotherShape) {
  Stream stream(std::make_shared<const Model>(toy_detector()), {"cpu", 1});
  Results results;
  EXPECT_THAT(error_of([&] {
                stream.run({{"images", Array(ElementType::kFloat32, {3, 64, 64})}}, results);
              }),
              HasSubstr("[1, 64, 64, 3]"));
  EXPECT_THAT(error_of([&] { stream.run(NamedArrays{}, results); }),
              HasSubstr("\"images\" is missing"));
}

TEST(Streams, OfOneEngineRunAtOnceAndEachKeepsItsOwnActivations) {
  for (int seed = 0; seed < 6; ++seed) {
    const auto model = std::make_shared<const Model>(random_model(seed));
    const auto engine = std::make_shared<const Engine>(model, EngineOptions{"cpu", 2});
    const auto check = [&](int input) {
      Results wanted;
      Stream(model, {"cpu", 1}).run(random_input(*model, input), wanted);
      Stream stream(engine);
      Results got;
      for (int turn = 0; turn < 5; ++turn) {
        stream.run(random_input(*model, input), got);
        EXPECT_TRUE(list_bytes(got) == list_bytes(wanted)) << seed;
      }
    };
    const std::array threads = {std::jthread(check, 1), std::jthread(check, 2)};
  }
}

TEST(Devices, LeaveTheLayersThatTheyDeclineToTheCpu) {
  const DeviceKind kind{"picky",
                        [](const Model& part) {
                          for (const Layer& layer : part.layers) EXPECT_NE(layer.output % 3, 0);
                          return find_device("cpu").open(part);
                        },
                        [](const Layer& layer) { return layer.output % 3 != 0; }};
  for (int seed = 0; seed <= 20; ++seed) {
    const auto model =
        std::make_shared<const Model>(seed < 20 ? random_model(seed) : toy_detector());
    const NamedArrays input = {{model->inputs[0].name, random_input(*model, seed).at("x")}};
    const auto engine = std::make_shared<Engine>(model, EngineOptions{"cpu", 1});
    Results wanted;
    Stream(engine).run(input, wanted);
    engine->device = open_device(kind, *model);
    Results got;
    Stream(engine).run(input, got);
    EXPECT_TRUE(list_bytes(got) == list_bytes(wanted)) << seed;
  }
}

TEST(StreamPools, GoByTheBinarysBytes) {
  Model model = toy_detector();
  const auto first = StreamPool::open(serialize_binary(model), "a", {});
  EXPECT_EQ(StreamPool::open(serialize_binary(model), "b", {"cpu"}), first);
  model.labels[0] = "tan";
  EXPECT_NE(StreamPool::open(serialize_binary(model), "a", {}), first);
}

TEST(StreamPools, LetAWaitBeStoppedAndOutliveAFailure) {
  StreamPool shared(std::make_shared<const Model>(toy_detector()), {"cpu", 1});
  int turns = 0;
  const auto count = [&](Stream& /*stream*/) { ++turns; };
  EXPECT_THAT(error_of([&] {
                shared.take_turn({}, [&](Stream& /*stream*/) {
                  {
                    const std::jthread waiter(
                        [&](const std::stop_token& stop) { shared.take_turn(stop, count); });
                  }
                  throw Error("it fails", "Go on.");
                });
              }),
              HasSubstr("it fails"));
  EXPECT_EQ(turns, 0);
  shared.take_turn({}, count);
  EXPECT_EQ(turns, 1);
}

}  // namespace
}  // namespace npu::test
