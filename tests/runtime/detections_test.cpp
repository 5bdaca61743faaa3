#include <algorithm>

#include "compiler/support/random.h"
#include "runtime/detections/json_line.h"
#include "runtime/detections/labels.h"
#include "runtime/detections/suppression.h"
#include "runtime/heads/detector.h"
#include "runtime/session/session.h"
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
  Session(model, {}).run(Frame::packed(pixels.data(), kWidth, kHeight, 3L * kWidth, false),
                         results);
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

TEST(Detector, SaysWhenThereIsNoHead) {
  EXPECT_THAT(error_of([] { Detector(std::make_shared<const Model>(random_model(0))); }),
              HasSubstr("no head"));
}

TEST(JsonLines, HaveTracksKeypointsMasksAndAttributes) {
  JsonLine line = JsonLine::for_frame({0, 9, "", true, 5}, 4, 3);
  const auto logits = std::make_shared<std::vector<float>>(std::vector<float>{1, -1, 1, 1});
  line.add({{0, 0.5F, {1, 1, 3, 3}},
            "a",
            7,
            {{1, 2, 0.25F}},
            Mask{{1, 1, 3, 3}, 2, 2, logits},
            {{3, 0.5F, "b\""}}});
  EXPECT_EQ(line.text(),
            R"({"frame":0,"pts":9,"source_pts":5,"width":4,"height":3,"detections":[{"label":"a",)"
            R"("class":0,"score":0.5,"box":[1.00,1.00,2.00,2.00],"track":7,)"
            R"("keypoints":[[1.00,2.00,0.2500]],"mask":{"size":[3,4],"counts":[4,2,2,1,3]},)"
            R"("attributes":[{"label":"b\"","class":3,"score":0.5}]}]})");
}

TEST(JsonLines, HaveTheDocumentedFieldsAndKeepTextText) {
  JsonLine line = JsonLine::for_file("a\"\\\n\xFF.jpg", 640, 480);
  line.add({{0, 0.91F, {12.5F, 40, 108.7F, 250.7F}}, "<é>"});
  EXPECT_EQ(line.text(),
            R"({"file":"a\"\\\u000a�.jpg","width":640,"height":480,"detections":[)"
            R"({"label":"<é>","class":0,"score":0.91,"box":[12.50,40.00,96.20,210.70]}]})");
  EXPECT_EQ(
      JsonLine::for_frame({3, std::nullopt, "door", false}, 2, 1).text(),
      R"({"frame":3,"pts":null,"stream":"door","inferred":false,"width":2,"height":1,"detections":[]})");
}

TEST(Labels, ReadAsPeopleSaveThem) {
  TemporaryFolder folder;
  const std::string utf16(
      "\xFF\xFE"
      "a\0\r\0\n\0\xE9\0 \0&\0",
      14);
  for (const std::string& text :
       {std::string("a\né &"), std::string("\uFEFFa \r\n\r\né &\r\n\r\n"), utf16}) {
    EXPECT_THAT(read_labels(folder.write("labels.txt", text), 2), ElementsAre("a", "é &"));
  }
  EXPECT_THAT(error_of([&] { read_labels(folder.write("l", "background\na\nb"), 2); }),
              HasSubstr("\"background\""));
  EXPECT_THAT(error_of([&] { read_labels(folder.write("l", "caf\xE9"), 1); }),
              HasSubstr("not UTF-8"));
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
