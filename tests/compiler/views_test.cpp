#include "compiler/fuse/views.h"

#include <algorithm>

#include "runtime/support/random.h"
#include "tests/support/helpers.h"

namespace npu::test {
namespace {

/// For each element in row-major order, its tensor and its position there as one number.
Shape flatten(const Concatenation& concatenation) {
  Shape flat(count_elements(concatenation.shape), -1);
  for (const auto& [start, view] : concatenation.pieces) {
    View place = dense_view(0, concatenation.shape);
    for (int axis = 0; axis < std::ssize(start); ++axis) {
      place.offset += start[axis] * place.axes[axis].stride;
      place.axes[axis].size = view.axes[axis].size;
    }
    Shape sources;
    for_each_element(view, [&, tensor = view.tensor](std::int64_t, std::int64_t position) {
      sources.push_back(tensor * 100000L + position);
    });
    for_each_element(
        place, [&](std::int64_t index, std::int64_t position) { flat[position] = sources[index]; });
  }
  return flat;
}

Shape random_factors(std::int64_t count, Random& random) {
  Shape shape(1 + random.below(4), 1);
  for (std::int64_t factor = 2; count > 1; ++factor) {
    for (; count % factor == 0; count /= factor) shape[random.below(std::ssize(shape))] *= factor;
  }
  return shape;
}

TEST(Views, ThatAreReshapedKeepTheirElementsInOrder) {
  Random random(1);
  int reshapes = 0;
  for (int round = 0; round < 600; ++round) {
    const Shape shape = random_factors(72, random);
    const auto axis = static_cast<int>(random.below(std::ssize(shape)));
    Order order = identity_order(shape.size());
    std::swap(order[0], order[axis]);
    Concatenation concatenation = whole(laid_out(1, shape, order));
    if (round % 2 == 0)
      concatenation = concatenated({concatenation, whole(dense_view(2, shape))}, axis);
    const std::optional<Concatenation> result =
        reshaped(concatenation, random_factors(count_elements(concatenation.shape), random));
    if (!result) continue;
    ++reshapes;
    ASSERT_EQ(flatten(*result), flatten(concatenation)) << "round " << round;
  }
  EXPECT_GT(reshapes, 400);
}

TEST(Views, SelectAcrossThePiecesOfAConcat) {
  const Concatenation joined =
      concatenated({whole(dense_view(0, {2, 2})), whole(dense_view(1, {2, 1}))}, 1);
  EXPECT_THAT(flatten(selected(joined, 1, {2, 1, 1, 0, 2})),
              ElementsAre(100000, 1, 1, 0, 100000, 100001, 3, 3, 2, 100001));
}

TEST(Views, NeedATableOnlyForUnevenSteps) {
  const View view = dense_view(0, {10});
  EXPECT_EQ(selected(view, 0, {9, 6, 3}), (View{0, 9, {{3, -3}}}));
  EXPECT_THAT(selected(view, 0, {1, 1, 2, 2}).axes[0].table, ElementsAre(0, 0, 1, 1));
}

}  // namespace
}  // namespace npu::test
