#include "tests/cuda/compare.h"

#include <algorithm>

#include "runtime/format/validate.h"
#include "runtime/heads/decoder.h"
#include "runtime/support/random.h"
#include "tests/support/models.h"

namespace npu::test {
namespace {

std::shared_ptr<const Model> validated(Model model) {
  validate(model);
  return std::make_shared<const Model>(std::move(model));
}

}  // namespace

Pair::Pair(Model given)
    : model(validated(std::move(given))), cpu(model, {"cpu", 1}), cuda(model, {"cuda", 1}) {}

testing::AssertionResult have_same_tensors(const Results& got, const Results& wanted) {
  const Model& model = *wanted.model();
  for (const int tensor : result_tensors(model)) {
    const std::uint8_t* ours = got.memory().addresses[tensor];
    const std::uint8_t* end = ours + model.tensors[tensor].size_in_bytes();
    const auto [own, other] = std::mismatch(ours, end, wanted.memory().addresses[tensor]);
    if (own == end) continue;
    const auto layer = std::ranges::find(model.layers, tensor, &Layer::output);
    return testing::AssertionFailure()
           << "byte " << own - ours << " of tensor " << tensor << ", "
           << to_string(model.tensors[tensor].shape) << " from "
           << (layer == model.layers.end() ? "the input" : kind_name(layer->operation)) << ", is "
           << +*own << " instead of " << +*other;
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult have_same_detections(const Results& got, const Results& wanted,
                                              float score) {
  const auto detect = [&](const Results& results) {
    const Model& model = *results.model();
    const std::unique_ptr<HeadDecoder> decoder = make_decoder(model);
    std::vector<Candidate> candidates;
    decoder->find_candidates(results, score, candidates);
    std::vector<Detection> detections;
    detections.reserve(candidates.size());
    for (const Candidate& each : candidates)
      detections.push_back({each.class_id, each.score, decoder->box(results, each.cell)});
    return detections;
  };
  const std::vector<Detection> ours = detect(got);
  const std::vector<Detection> theirs = detect(wanted);
  if (ours == theirs) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << ours.size() << " detections differ from the cpu's " << theirs.size();
}

testing::AssertionResult gives_same_bytes(const Model& model, int seed) {
  Pair pair(model);
  pair.run(random_input(model, seed));
  return have_same_tensors(pair.got, pair.wanted) << ", with seed " << seed;
}

ToyPicture::ToyPicture(int seed) : pixels_(std::size_t{3} * kToySide * kToySide) {
  constexpr int kCells = kToySide / kToyCell;
  for (int pixel = 0; pixel < kToySide * kToySide; ++pixel) {
    const int cell = pixel / kToySide / kToyCell * kCells + pixel % kToySide / kToyCell;
    if (cell == seed % 32) pixels_[std::size_t{3} * pixel] = 255;
    if (cell == 32 + seed * 7 % 32) pixels_[std::size_t{3} * pixel + 2] = 255;
  }
}

Frame ToyPicture::frame() const {
  return Frame::packed(pixels_.data(), kToySide, kToySide, std::ptrdiff_t{3} * kToySide, false);
}

Model random_head(int seed) {
  Random random(seed);
  const auto up_to = [&](int most) { return 1 + static_cast<int>(random.below(most)); };
  CellHead head{static_cast<CellHead::Coding>(seed % 3)};
  const bool has_bins = head.coding == CellHead::Coding::kDistances;
  const int box_numbers = has_bins ? 4 * std::array{1, 5, 16}[seed / 6 % 3] : 4;
  const int classes = up_to(2) == 1 ? 4 * up_to(5) : up_to(20);
  const int channels = box_numbers + 4 + classes;
  const Shape shape = {1, 12, 13, channels};
  Tensor logits{"logits", shape, seed / 3 % 2 == 0 ? 8 : 16};
  logits.scale = 12.0F / static_cast<float>(logits.largest());
  logits.zero_point = logits.largest() * 2 / 3;

  Model model;
  model.inputs = {{"x", ElementType::kFloat32, shape}};
  model.tensors = {logits, logits};
  model.layers = {{{"copy"}, {dense_view(0, shape)}, 1, Rearrange{{Shape(4)}, {Factor{}}}}};
  model.segments = {{std::nullopt, {{"x", dense_view(0, shape)}}, 1, {}}};
  for (const int step : {1, 2}) {
    const auto part = [&](int first, int count) {
      return View{
          1, first, {{12 / step, step * 13 * channels}, {13 / step, step * channels}, {count, 1}}};
    };
    head.levels.push_back({part(0, box_numbers),
                           has_bins ? std::nullopt : std::optional(part(box_numbers, 1)),
                           part(box_numbers + 4, classes),
                           {8.0F * step, 8.0F * step},
                           {1.5F * static_cast<float>(up_to(30)), static_cast<float>(up_to(30))}});
  }
  model.outputs = {{{"output", ElementType::kFloat32, head.output_shape()}, Output::Source::kHead}};
  model.head = {"random", head};
  return model;
}

}  // namespace npu::test
