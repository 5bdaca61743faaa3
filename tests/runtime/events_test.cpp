#include "runtime/detections/json_line.h"
#include "runtime/events/boundaries.h"
#include "runtime/events/event_detector.h"
#include "runtime/support/random.h"
#include "tests/support/helpers.h"

namespace npu::test {
namespace {

/// One object of 20×50 pixels in a picture of 200×200, at ten frames a second.
class Walk {
 public:
  explicit Walk(std::string_view lines, std::string_view zones = "") { change(lines, zones); }

  void change(std::string_view lines, std::string_view zones = "") {
    std::vector<Boundary> both = parse_lines(lines);
    std::ranges::move(parse_zones(zones), std::back_inserter(both));
    detector.set_boundaries(both);
  }

  /// Its feet are at the point for so many frames.
  void stand(double x, double y, int frames = 1) {
    const auto across = static_cast<float>(x);
    const auto down = static_cast<float>(y);
    for (int i = 0; i < frames; ++i) {
      box = {{0, 1, {across - 10, down - 50, across + 10, down}}, "person", 7};
      step({&box});
    }
  }

  void step(const std::vector<Annotation*>& boxes) {
    for (const VideoEvent& event : detector.update(boxes, {200, 200, frame_++ / 10.0})) {
      events.push_back(fmt::format("{} {}{}", event.type_name(), event.name,
                                   event.direction != nullptr ? fmt::format(" {}", event.direction)
                                   : event.seconds ? fmt::format(" {:.1f}", *event.seconds)
                                                   : ""));
    }
  }

  EventDetector detector;
  Annotation box;
  std::vector<std::string> events;

 private:
  int frame_ = 0;
};

constexpr const char* kGate = "gate=0.5,0,0.5,1";
constexpr const char* kYard = "yard=0,0.5,1,0.5,1,1,0,1";

TEST(EventDetector, TellsTheSideAsSomeoneWhoWalksAlongTheLineSeesIt) {
  Walk walk("gate=0.5,0,0.5,1; sill=0,0.5,1,0.5");
  for (const auto& [x, y] : {std::pair{50, 150}, {150, 150}, {150, 60}, {50, 60}}) walk.stand(x, y);
  EXPECT_THAT(walk.events,
              ElementsAre("appear ", "cross gate left", "cross sill left", "cross gate right"));
}

TEST(EventDetector, CountsAnObjectThatLingersOnALineOnce) {
  for (int seed = 0; seed < 100; ++seed) {
    Random random(seed);
    Walk walk(kGate);
    walk.stand(50, 100);
    for (int i = 0; i < 60; ++i)
      walk.stand(random.uniform(95, 105), 100, 1 + static_cast<int>(random.below(8)));
    walk.stand(150, 100);
    ASSERT_THAT(walk.events, ElementsAre("appear ", "cross gate left")) << seed;
  }
}

TEST(EventDetector, CountsAnObjectThatVanishesJustBeyondALine) {
  Walk walk(kGate);
  walk.stand(50, 100);
  walk.stand(102, 100);
  for (int i = 0; i < 40; ++i) walk.step({});
  EXPECT_THAT(walk.events, ElementsAre("appear ", "cross gate left", "disappear  0.1"));
}

TEST(EventDetector, DoesNotCountAWayAroundALinesEnd) {
  Walk walk("door=0.5,0.4,0.5,0.6");
  for (const auto& [x, y] : {std::pair{50, 180}, {150, 180}, {150, 100}, {50, 100}})
    walk.stand(x, y);
  EXPECT_THAT(walk.events, ElementsAre("appear ", "cross door right"));
}

TEST(EventDetector, KeepsCountsThroughAChangeButCountsNoLineThatMoves) {
  Walk walk(kGate);
  walk.stand(50, 100);
  walk.stand(120, 100);
  walk.change("gate=0.9,0,0.9,1");
  walk.stand(120, 100, 10);
  walk.stand(195, 100);
  EXPECT_EQ(walk.detector.boundaries()[0].left, 2);
  EXPECT_EQ(walk.detector.boundaries()[0].right, 0);
}

TEST(EventDetector, TimesAStayInAZone) {
  Walk walk("", kYard);
  walk.detector.dwell = 2;
  walk.stand(50, 60, 5);
  EXPECT_THAT(walk.box.zones, testing::IsEmpty());
  walk.stand(50, 200, 30);  // At the picture's edge, as a box that is cut off.
  EXPECT_THAT(walk.box.zones, ElementsAre("yard"));
  EXPECT_EQ(walk.detector.boundaries()[0].inside, 1);
  walk.stand(50, 60);
  EXPECT_THAT(walk.events,
              ElementsAre("appear ", "enter yard", "dwell yard 2.0", "leave yard 3.0"));
}

TEST(EventDetector, HasAnObjectLeaveAZoneWhenEitherGoes) {
  Walk walk("", "yard=0,0.5,1,0.5,1,1,0,1;all=0,0,1,0,1,1,0,1");
  walk.stand(50, 101, 11);
  walk.change("", kYard);
  for (int i = 0; i < 40; ++i) walk.step({});
  EXPECT_THAT(walk.events, ElementsAre("appear ", "enter yard", "enter all", "leave all 1.0",
                                       "leave yard 1.0", "disappear  1.0"));
  EXPECT_EQ(walk.detector.boundaries()[0].inside, 0);
}

TEST(EventDetector, EntersAndLeavesInTurnOnAnyWalk) {
  for (int seed = 0; seed < 50; ++seed) {
    Random random(seed);
    Walk walk(kGate, "bay=0.1,0.3,0.9,0.3,0.5,0.6,0.9,0.9,0.1,0.9");
    walk.stand(20, 55);
    for (int i = 0; i < 300; ++i) walk.stand(random.uniform(10, 190), random.uniform(50, 200));
    walk.stand(190, 55);
    const auto count = [&](const char* start) {
      return std::ranges::count_if(
          walk.events, [&](const std::string& each) { return each.starts_with(start); });
    };
    ASSERT_EQ(count("enter"), count("leave")) << seed;
    ASSERT_EQ(count("cross gate left"), count("cross gate right") + 1) << seed;
  }
}

TEST(Boundaries, AnErrorSaysWhere) {
  for (const auto& [text, words] : {
           std::pair{"a=0,0,1,1;b=0,0,x,1", R"(line 2, "b", is wrong: its number 3 is "x")"},
           {"a=0,0,640,480", "its number 3 is \"640\", and no fraction"},
           {"a=0,,0,1,1", "its number 2 is \"\""},
           {"a=0,nan,1,1", "its number 2"},
           {"a=0,0,1", "it has 3 numbers"},
           {"0,0,1,1", "it has no name"},
           {"a=0,0,1,1;a=1,0,0,1", "another has that name"},
           {"a=0.5,0.5,0.5,0.5", "its points are the same"},
       })
    EXPECT_THAT(error_of([&, text = text] { parse_lines(text); }), HasSubstr(words));
  EXPECT_THAT(error_of([] { parse_zones("z=0,0,1,0,0,1,1,1"); }),
              HasSubstr("points 2 and 4 cross"));
  EXPECT_THAT(error_of([] { parse_zones("z=0,0,0.5,0.5,1,1"); }), HasSubstr("no area"));
  EXPECT_EQ(parse_zones(" Tür <1> = 0, 0, 1,0, 1,1, 0,0 ;").at(0).name, "Tür <1>");
}

TEST(JsonLine, HasEventsWithTheCounts) {
  const std::vector<VideoEvent> events = {{VideoEvent::Type::kCross, "a\"b", 7, "person", "right"}};
  const std::vector<Boundary> lines = {{"a\"b", {{0, 0}, {1, 1}}, 2, 3}};
  EXPECT_THAT(json_line({.events = events, .boundaries = lines}, 4, 4, {}),
              HasSubstr(R"("events":[{"type":"cross","name":"a\"b","track":7,"label":"person",)"
                        R"("direction":"right"}],"counts":{"a\"b":{"left":2,"right":3}})"));
}

}  // namespace
}  // namespace npu::test
