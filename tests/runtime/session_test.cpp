#include "runtime/session/session.h"

#include "tests/support/helpers.h"
#include "tests/support/models.h"

namespace npu::test {
namespace {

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
