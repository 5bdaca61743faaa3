#include <algorithm>

#include "runtime/detections/json_line.h"
#include "runtime/detections/labels.h"
#include "runtime/detections/suppression.h"
#include "runtime/engine/stream.h"
#include "runtime/heads/detector.h"
#include "runtime/support/random.h"
#include "runtime/support/text.h"
#include "tests/support/helpers.h"
#include "tests/support/models.h"

namespace npu::test {
namespace {

std::vector<Detection> suppressed(std::vector<Candidate> candidates, const std::vector<Box>& boxes,
                                  const Thresholds& thresholds) {
  std::vector<Detection> kept;
  suppress(candidates, [&](int cell) { return boxes[cell]; }, thresholds, kept);
  return kept;
}

TEST(Suppression, IsByClassAndBreaksTiesByCell) {
  const std::vector<Box> boxes = {{0, 0, 10, 10}, {0, 0, 10, 9}, {20, 0, 30, 10}};
  const std::vector<Candidate> candidates = {
      {0.5F, 1, 0}, {0.5F, 0, 0}, {0.5F, 1, 1}, {0.9F, 2, 0}};
  EXPECT_THAT(suppressed(candidates, boxes, {}),
              ElementsAre(Detection{0, 0.9F, boxes[2]}, Detection{0, 0.5F, boxes[0]},
                          Detection{1, 0.5F, boxes[1]}));
  EXPECT_EQ(suppressed(candidates, boxes, {.iou = 0.95F}).size(), 4U);
  EXPECT_EQ(suppressed(candidates, boxes, {.max_detections = 1}).size(), 1U);
}

TEST(Suppression, KeepsNoOverlapAndDropsNothingWithoutCause) {
  Random random(3);
  std::vector<Box> boxes;
  std::vector<Candidate> candidates;
  for (int cell = 0; cell < 300; ++cell) {
    const auto x = static_cast<float>(random.uniform(0, 40));
    boxes.push_back({x, 0, x + static_cast<float>(random.uniform(5, 20)), 10});
    candidates.push_back(
        {static_cast<float>(random.below(10)) / 10, cell, static_cast<int>(random.below(3))});
  }
  const std::vector<Detection> kept = suppressed(candidates, boxes, {.iou = 0.5F});
  for (const auto& [score, cell, class_id] : candidates) {
    const Detection own{class_id, score, boxes[cell]};
    const bool is_hidden = std::ranges::any_of(kept, [&](const Detection& other) {
      return other != own && other.class_id == own.class_id && other.score >= own.score &&
             overlap(other.box, own.box) > 0.5F;
    });
    EXPECT_NE(is_hidden, std::ranges::count(kept, own) == 1);
  }
  std::ranges::reverse(candidates);
  EXPECT_EQ(suppressed(candidates, boxes, {.iou = 0.5F}), kept);
}

TEST(Detector, GivesBoxesInThePicturesPixelsAndClipsThem) {
  // At half size, the red patch fills cell (1, 1). The blue one is cut off by the lower edge.
  constexpr int kWidth = 128;
  constexpr int kHeight = 126;
  std::vector<std::uint8_t> pixels(std::size_t{3} * kWidth * kHeight);
  for (std::size_t i = 0; i < pixels.size() / 3; ++i) {
    if (i % kWidth / 16 == 1 && i / kWidth / 16 == 1) pixels[3 * i] = 255;
    if (i % kWidth / 16 == 7 && i / kWidth / 16 == 7) pixels[3 * i + 2] = 255;
  }
  const auto model = std::make_shared<const Model>(toy_detector());
  Results results;
  Stream(model, {}).run(Frame::packed(pixels.data(), kWidth, kHeight, 3L * kWidth, false), results);
  Detector detector(model);
  const Thresholds low{.score = 0.05F};
  const std::vector<Detection> found = detector.detect(results, low);
  ASSERT_EQ(found.size(), 2U);
  EXPECT_EQ(found[0].box, (Box{16, 16, 32, 32}));
  EXPECT_NEAR(found[0].score, 0.95, 0.01);
  EXPECT_EQ(found[1].box, (Box{112, 112, 128, 126}));
  EXPECT_THAT(detector.detect(results, low, {{1}}), ElementsAre(found[1]));
  EXPECT_THAT(detector.detect(results, {.score = found[0].score}), testing::IsEmpty());
}

TEST(Detector, GivesACellItsBestClassUnlessAskedForAll) {
  std::vector<std::uint8_t> pixels(std::size_t{3} * kToySide * kToySide);
  for (std::size_t i = 0; i < pixels.size(); i += 3) pixels[i + 2] = 255;
  const auto model = std::make_shared<const Model>(toy_detector());
  Results results;
  Stream(model, {}).run(Frame::packed(pixels.data(), kToySide, kToySide, 3L * kToySide, false),
                        results);
  Detector detector(model);
  const std::vector<Detection> best = detector.detect(results, {.score = 0});
  EXPECT_EQ(best.size(), 64U);
  EXPECT_THAT(best, testing::Each(testing::Field(&Detection::class_id, 1)));
  EXPECT_THAT(detector.detect(results, {.score = 0}, {.only = {0}}), testing::IsEmpty());
  EXPECT_EQ(detector.detect(results, {.score = 0}, {.is_multi_label = true}).size(), 128U);
}

TEST(UprightMapping, TurnsAndStretchesBoxesKeypointsAndMasks) {
  const auto logits =
      std::make_shared<std::vector<float>>(std::vector<float>{1, -1, -1, -1, -1, -1});
  const Annotation stored{
      {0, 1, {1, 2, 4, 4}}, "", {}, {{1, 2, 1}}, Mask{{1, 2, 4, 4}, 3, 2, logits}};
  const UprightMapping clockwise(Display({true, true, false}, 2), {0, 0, 10, 6});
  EXPECT_EQ(clockwise.upright(), (Rectangle{0, 0, 6, 20}));
  Annotation turned = stored;
  clockwise.to_upright(turned);
  EXPECT_EQ(turned.detection.box, (Box{2, 2, 4, 8}));
  EXPECT_EQ(std::pair(turned.keypoints[0].x, turned.keypoints[0].y), std::pair(4.0F, 2.0F));
  EXPECT_THAT(*turned.mask->logits, ElementsAre(-1, 1, -1, -1, -1, -1));
  clockwise.to_stored(turned);
  EXPECT_EQ(turned.detection, stored.detection);
  EXPECT_EQ(*turned.mask->logits, *logits);
}

TEST(Detector, SaysWhenThereIsNoHead) {
  EXPECT_THAT(error_of([] { Detector(std::make_shared<const Model>(random_model(0))); }),
              HasSubstr("no head"));
}

TEST(JsonLines, HaveTracksKeypointsMasksAndAttributes) {
  const auto logits = std::make_shared<std::vector<float>>(std::vector<float>{1, -1, 1, 1});
  const Annotation box{
      {0, 0.5F, {1, 1, 3, 3}}, "a", 7, {{1, 2, 0.25F}}, Mask{{1, 1, 3, 3}, 2, 2, logits},
      {{3, 0.5F, "b\""}}};
  EXPECT_EQ(json_line({0, 9, "", "", true, 5}, 4, 3, {&box, 1}),
            R"({"frame":0,"pts":9,"source_pts":5,"width":4,"height":3,"detections":[{"label":"a",)"
            R"("class":0,"score":0.5,"box":[1.0,1.0,2.0,2.0],"track":7,)"
            R"("keypoints":[[1.0,2.0,0.25]],"mask":{"size":[3,4],"counts":[4,2,2,1,3]},)"
            R"("attributes":[{"label":"b\"","class":3,"score":0.5}]}]})");
}

TEST(JsonLines, HaveTheDocumentedFieldsAndKeepTextText) {
  const Annotation box{{0, 0.91F, {12.5F, 40, 108.7F, 250.7F}}, "<é>"};
  EXPECT_EQ(json_line({.file = "a\"\\\n\xFF.jpg"}, 640, 480, {&box, 1}),
            R"({"file":"a\"\\\n�.jpg","width":640,"height":480,"detections":[)"
            R"({"label":"<é>","class":0,"score":0.91,"box":[12.5,40.0,96.2,210.7]}]})");
  EXPECT_EQ(
      json_line({3, std::nullopt, "", "door", false}, 2, 1, {}),
      R"({"frame":3,"pts":null,"stream":"door","inferred":false,"width":2,"height":1,"detections":[]})");
}

/// For a classifier or, without a count of classes, for a model that does not say.
std::vector<std::string> labels_in(const std::string& text, std::optional<int> classes,
                                   const std::vector<std::string>& own = {}) {
  Model model{.labels = own};
  if (classes) model = {.outputs = {{{.shape = {*classes}}}}, .head = Head{"", TaskHead()}};
  return read_labels(TemporaryFolder().write("labels.txt", text), model);
}

TEST(Labels, ReadAsPeopleSaveThem) {
  const std::string utf16(
      "\xFF\xFE"
      "a\0\r\0\n\0\xE9\0 \0&\0",
      14);
  for (const std::string& text : {std::string("a\né &"), std::string("\uFEFFa \r\n\r\né &\r\n\r\n"),
                                  std::string("a\ré &\r"), utf16}) {
    EXPECT_THAT(labels_in(text, 2), ElementsAre("a", "é &"));
  }
  EXPECT_THAT(error_of([&] { labels_in("background\na\nb", 2); }), HasSubstr("\"background\""));
  EXPECT_THAT(error_of([&] { labels_in("caf\xE9", 1); }), HasSubstr("not UTF-8"));
  EXPECT_THAT(error_of([&] { labels_in("\n\n", 2); }), HasSubstr("0 labels"));
}

TEST(Labels, MayFollowTheirClassesNumbers) {
  for (const char* text :
       {"0 a\n1 b c", "1: b c\n0: a", "0,a\r\n\r\n1,b c", "0\ta\n1\tb c", "1. a\n2. b c"})
    EXPECT_THAT(labels_in(text, 2), ElementsAre("a", "b c")) << text;
  EXPECT_THAT(labels_in("0 ,\n1: =a", 2), ElementsAre(",", "=a"));
  EXPECT_THAT(labels_in("0 person", 1), ElementsAre("person"));
  EXPECT_THAT(labels_in("0  a\n3  b", 4), ElementsAre("a", "1", "2", "b"));
  EXPECT_THAT(labels_in("1 a\n3 b", std::nullopt), ElementsAre("0", "a", "2", "b"));
  EXPECT_THAT(error_of([] { labels_in("0 none\n1 a\n2 b", 2); }), HasSubstr("\"none\""));
}

TEST(Labels, KeepNumbersThatAreTheirOwn) {
  for (const char* text : {"30 km/h\n50 km/h\n70 km/h", "1 star\n2 stars\n3 stars", "0\n1\n2",
                           "0 km/h\n10 km/h\n20 km/h", "1st\n2nd\n3rd"}) {
    EXPECT_EQ(labels_in(text, 3), split(text, "\n"));
    EXPECT_EQ(labels_in(text, std::nullopt), split(text, "\n"));
  }
}

TEST(Labels, LeaveOutTheClassOfABlankLine) {
  EXPECT_THAT(labels_in("\na\n\nb\n\n", 4), ElementsAre("0", "a", "2", "b"));
  EXPECT_THAT(labels_in("a\nb\n\nc\n\n", std::nullopt), ElementsAre("a", "b", "2", "c"));
  EXPECT_THAT(labels_in("a\n\nb\n\nc\n", std::nullopt), ElementsAre("a", "b", "c"));
  EXPECT_THAT(labels_in("a\nb\n\nc", std::nullopt, {"x", "y", "z"}), ElementsAre("a", "b", "c"));
}

TEST(Classes, AreLabelsOrNumbers) {
  const std::vector<std::string> labels = {"person", "traffic light", "0"};
  EXPECT_THAT(parse_classes(" traffic light, 0,1", labels, 3), ElementsAre(1, 2, 1));
  EXPECT_THAT(error_of([&] { parse_classes("persons", labels, 3); }),
              HasSubstr("nearest labels are: person"));
  EXPECT_THAT(error_of([&] { parse_classes("3", labels, 3); }), HasSubstr("no class \"3\""));
}

}  // namespace
}  // namespace npu::test
