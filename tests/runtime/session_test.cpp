#include "runtime/session/session.h"

#include "runtime/format/binary.h"
#include "runtime/session/shared_session.h"
#include "tests/support/helpers.h"
#include "tests/support/models.h"

namespace npu::test {
namespace {

TEST(Devices, AnUnknownOneNamesThoseThatExist) {
  const auto model = std::make_shared<const Model>(toy_detector());
  EXPECT_THAT(error_of([&] { Session(model, {"tpu", 1}); }), HasSubstr("auto, cpu, sim, cuda"));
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

TEST(SharedSessions, GoByTheBinarysBytes) {
  TemporaryFolder folder;
  Model model = toy_detector();
  const auto first = SharedSession::open(folder.write("a", serialize_binary(model)), {});
  EXPECT_EQ(SharedSession::open(folder.write("b", serialize_binary(model)), {"cpu"}), first);
  model.labels[0] = "tan";
  EXPECT_NE(SharedSession::open(folder.write("a", serialize_binary(model)), {}), first);
}

TEST(SharedSessions, LetAWaitBeStoppedAndOutliveAFailure) {
  SharedSession shared(std::make_shared<const Model>(toy_detector()), {"cpu", 1});
  int turns = 0;
  const auto count = [&](Session& /*session*/) { ++turns; };
  EXPECT_THAT(error_of([&] {
                shared.take_turn({}, [&](Session& /*session*/) {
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
