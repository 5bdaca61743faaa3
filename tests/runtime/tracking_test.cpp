#include "runtime/detections/box_index.h"
#include "runtime/detections/suppression.h"
#include "runtime/detections/tiles.h"
#include "runtime/support/random.h"
#include "runtime/tracking/assignment.h"
#include "runtime/tracking/iou_tracker.h"
#include "runtime/tracking/tracker.h"
#include "tests/support/helpers.h"

namespace npu::test {
namespace {

Annotation walker(double x, float score = 0.9F) {
  const auto left = static_cast<float>(x);
  return {{0, score, {left, 0, left + 20, 50}}, "person"};
}

TEST(Assignment, IsTheBestOfAllPermutations) {
  for (int seed = 0; seed < 200; ++seed) {
    Random random(seed);
    std::vector gains(1 + random.below(5), std::vector<double>(random.below(6)));
    for (auto& row : gains) std::ranges::generate(row, [&] { return random.uniform(-0.5, 1); });
    const auto total = [&](const std::vector<int>& columns) {
      double sum = 0;
      for (std::size_t i = 0; i < gains.size(); ++i) {
        if (columns[i] >= 0 && columns[i] < std::ssize(gains[i]))
          sum += std::max(gains[i][columns[i]], 0.0);
      }
      return sum;
    };
    std::vector<int> order = {0, 1, 2, 3, 4};
    double best = total(order);
    while (std::ranges::next_permutation(order).found) best = std::max(best, total(order));
    std::vector<std::vector<Pairing>> rows(gains.size());
    for (std::size_t i = 0; i < gains.size(); ++i) {
      for (const double gain : gains[i])
        rows[i].push_back({static_cast<int>(rows[i].size()), gain});
    }
    ASSERT_NEAR(total(assign(rows, 5)), best, 1e-9) << "seed " << seed;
  }
}

TEST(Tracker, KeepsTwoApartThatCross) {
  Tracker tracker;
  std::vector<Annotation> boxes;
  for (int frame = 0; frame < 50; ++frame) {
    boxes = {walker(4.0 * frame), walker(201 - 4.0 * frame)};
    if (frame > 22 && frame < 28) boxes.pop_back();
    tracker.update(boxes, {}, frame / 10.0);
    ASSERT_EQ(boxes[0].track, frame < 2 ? std::nullopt : std::optional(1)) << frame;
  }
  EXPECT_EQ(boxes[1].track, 2);
}

/// Two meet, are out of sight for a second, and each goes back the way that it came.
std::optional<int> track_of_first_after_meeting(bool has_colors, bool has_embeddings) {
  Tracker tracker;
  std::vector<Annotation> boxes;
  for (int frame = 0; frame < 50; ++frame) {
    const double way = 3.0 * std::min(frame, 49 - frame);
    boxes = {walker(way), walker(150 - way)};
    if (has_embeddings) {
      boxes[0].embedding = {5, 1, 0};
      boxes[1].embedding = {1, 5, 0};
    }
    if (frame >= 20 && frame < 30) boxes.clear();
    const auto colors = [](const Box& box) {
      return box.left < 75 ? Features{1, 0} : Features{0, 1};
    };
    tracker.update(boxes, {}, frame / 10.0, has_colors ? colors : ColorReader());
  }
  return boxes[0].track;
}

TEST(Tracker, TellsObjectsApartByTheirLooks) {
  EXPECT_NE(track_of_first_after_meeting(false, false), 1);
  EXPECT_EQ(track_of_first_after_meeting(true, false), 1);
  EXPECT_EQ(track_of_first_after_meeting(false, true), 1);
}

TEST(Tracker, KeepsAnObjectWhoseLooksChangeAtOnce) {
  Tracker tracker;
  std::vector<Annotation> boxes;
  for (int frame = 0; frame < 40; ++frame) {
    tracker.update(boxes = {walker(2.0 * frame)}, {}, frame / 10.0, [&](const Box& /*box*/) {
      return frame < 20 ? Features{1, 0} : Features{0, 1};
    });
  }
  EXPECT_EQ(boxes[0].track, 1);
}

TEST(Tracker, FollowsWeakBoxesButStartsNothingFromThem) {
  Tracker tracker;
  std::vector<Annotation> boxes;
  for (int frame = 0; frame <= 100; ++frame) {
    const bool is_strong = frame < 5 || frame == 100;
    boxes.assign(is_strong ? 1 : 0, walker(frame));
    tracker.update(boxes, {walker(is_strong ? 500 : frame, 0.15F).detection}, frame / 10.0);
    ASSERT_EQ(tracker.predict(frame / 10.0).size(), boxes.size());
  }
  EXPECT_EQ(boxes[0].track, 1);
}

TEST(Tracker, FollowsItsOptions) {
  Tracker tracker;
  tracker.options = {.new_track_score = 0.5F, .hits = 1, .seconds_remembered = 10};
  const auto track_at = [&](double time, float score) {
    std::vector<Annotation> boxes = {walker(0, score)};
    tracker.update(boxes, {}, time);
    return boxes[0].track;
  };
  EXPECT_EQ(track_at(0, 0.4F), std::nullopt);
  EXPECT_EQ(track_at(0.1, 0.6F), 1);
  EXPECT_EQ(track_at(9, 0.6F), 1);
  EXPECT_EQ(track_at(9.1, 0.6F), 1);
  EXPECT_EQ(track_at(20, 0.6F), 2);
}

TEST(Tracker, CarriesBoxesOnAndForgetsThemInTheEnd) {
  Tracker tracker;
  std::vector<Annotation> boxes;
  for (int frame = 0; frame < 10; ++frame)
    tracker.update(boxes = {walker(12.0 * frame)}, {}, frame / 5.0);
  EXPECT_NEAR(tracker.predict(1.9).at(0).detection.box.left, 114, 1);
  EXPECT_THAT(tracker.predict(60), testing::IsEmpty());
  tracker.update(boxes = {walker(900)}, {}, 2);
  EXPECT_EQ(boxes[0].track, std::nullopt);
}

TEST(Tracker, GivesNoIdentityAcrossAPause) {
  Tracker tracker;
  std::vector<Annotation> boxes;
  for (const double time : {0.0, 0.1, 0.2, 60.0, 60.1, 60.2}) {
    tracker.update(boxes = {walker(0)}, {}, time);
    EXPECT_EQ(boxes[0].track, time == 0.2 ? 1 : time == 60.2 ? 2 : std::optional<int>()) << time;
  }
}

TEST(Tracker, FollowsUpdatesThatAreAlwaysFarApart) {
  Tracker tracker;
  std::vector<Annotation> boxes;
  for (int i = 0; i < 8; ++i) tracker.update(boxes = {walker(0)}, {}, 1000 + 5.0 * i);
  EXPECT_EQ(boxes[0].track, 1);
}

/// With a table of every track against every box, this would take 3 GB.
TEST(Tracker, KeepsACrowdApart) {
  constexpr int kCrowd = 20000;
  Tracker tracker;
  std::vector<Annotation> boxes;
  for (int frame = 0; frame < 3; ++frame) {
    boxes.clear();
    for (int i = 0; i < kCrowd; ++i) boxes.push_back(walker(100.0 * i + frame));
    tracker.update(boxes, {}, frame / 10.0);
  }
  for (int i = 0; i < kCrowd; ++i) ASSERT_EQ(boxes[i].track, i + 1);
}

TEST(BoxIndex, FindsWhatLookingAtEveryBoxFinds) {
  Random random(1);
  const auto any_box = [&] {
    const auto number = [&](double most) { return static_cast<float>(random.uniform(0, most)); };
    const Box corner{number(500), number(500)};
    const double size = random.below(10) == 0 ? 300 : 30;
    return Box{corner.left, corner.top, corner.left + number(size), corner.top + number(size)};
  };
  std::vector<Box> boxes(300);
  std::ranges::generate(boxes, any_box);
  const BoxIndex index(boxes);
  for (int trial = 0; trial < 100; ++trial) {
    const Box area = any_box();
    std::vector<int> wanted;
    for (int i = 0; i < std::ssize(boxes); ++i) {
      if (overlap(boxes[i], area) > 0) wanted.push_back(i);
    }
    ASSERT_EQ(index.find(area), wanted);
  }
}

TEST(IouTracker, NumbersLastOnlyWhileTheirObjectsAreInSight) {
  IouTracker tracker;
  EXPECT_THAT(tracker.follow({walker(0), walker(100)}, 0), ElementsAre(0, 1));
  EXPECT_THAT(tracker.follow({walker(104), walker(4)}, 0.1), ElementsAre(1, 0));
  EXPECT_THAT(tracker.follow({walker(108)}, 0.2), ElementsAre(1));
  EXPECT_THAT(tracker.follow({walker(4), walker(112)}, 0.3), ElementsAre(2, 1));
  EXPECT_THAT(tracker.follow({walker(4)}, 60), ElementsAre(3));
}

TEST(Tiles, CoverThePictureAndOverlap) {
  EXPECT_THAT(
      list_tiles(180, 50, 2, 1),
      ElementsAre(Rectangle{0, 0, 180, 50}, Rectangle{0, 0, 100, 50}, Rectangle{80, 0, 100, 50}));
  for (const Rectangle& tile : list_tiles(1, 1, 3, 3)) EXPECT_EQ(tile, (Rectangle{0, 0, 1, 1}));
}

TEST(Tiles, GiveOneBoxOfEachObject) {
  const auto found = [](float left, float right, float top) {
    return Annotation{{0, 0.5F, {left, top, right, top + 10}}, ""};
  };
  std::vector<Box> boxes;
  for (const Annotation& each : merge_tiles(
           {{{0, 0, 180, 50}, {}},
            {{0, 0, 100, 50}, {found(85, 95, 2), found(92, 100, 14), found(40, 100, 30)}},
            {{80, 0, 180, 50}, {found(85, 96, 2), found(92, 120, 14), found(80, 150, 30)}}}))
    boxes.push_back(each.detection.box);
  EXPECT_THAT(boxes, ElementsAre(Box{85, 2, 95, 12}, Box{92, 14, 120, 24}, Box{40, 30, 150, 40}));
}

}  // namespace
}  // namespace npu::test
