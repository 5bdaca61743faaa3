#include "runtime/arithmetic/reference.h"
#include "runtime/devices/cpu/instruction_set.h"
#include "runtime/engine/stream.h"
#include "runtime/format/validate.h"
#include "runtime/heads/cell_decoder.h"
#include "runtime/heads/detector.h"
#include "runtime/support/random.h"
#include "tests/support/helpers.h"
#include "tests/support/models.h"

namespace npu::test {
namespace {

using Bytes = std::vector<std::uint8_t>;

/// Some are large, so that their convolutions go in bands.
std::shared_ptr<const Model> model_with_thresholds(int seed) {
  Model model = seed % 5 == 0   ? large_random_model(seed)
                : seed % 4 == 2 ? random_3x3_model(seed, seed % 24 == 2)
                                : random_model(seed);
  for (Tensor& tensor : model.tensors) tensor.reuse_threshold = tensor.bits == 8 ? 6 : 1500;
  return std::make_shared<const Model>(std::move(model));
}

/// In each frame a few values jump, and a run of them creeps. One frame is like the one before.
std::vector<NamedArrays> make_frames(const Model& model, int seed, int count) {
  Random random(seed);
  std::vector frames = {random_input(model, seed)};
  const double largest = model.tensors[0].largest();
  while (std::ssize(frames) < count) {
    frames.push_back(frames.back());
    Array& x = frames.back().at("x");
    if (frames.size() == 3) continue;
    for (int i = 0; i < 2; ++i) x.set(random.below(x.size()), random.uniform(-largest, largest));
    for (std::int64_t i = x.size() / 2; i < x.size() / 2 + x.size() / 8; ++i)
      x.set(i, x.get(i) + largest / 255);
  }
  return frames;
}

Bytes run_alone(const std::shared_ptr<const Model>& model, const NamedArrays& frame) {
  Results results;
  Stream(model, {"cpu", 1}).run(frame, results);
  return list_bytes(results);
}

/// A stream with a history of its own.
struct Camera {
  Camera(const std::shared_ptr<const Model>& model, Reuse reuse, int threads)
      : stream(model, {"cpu", threads}), history(reuse) {
    stream.continue_from(&history);
  }

  template <typename Input>
  Bytes run(const Input& frame, const TensorObserver& observer = {}) {
    stream.run(frame, results, observer);
    return results.is_decoded ? Bytes() : list_bytes(results);
  }

  Stream stream;
  History history;
  Results results;
};

TEST(ExactReuse, GivesTheBytesOfComputingEverything) {
  double least_share = 1;
  for (int seed = 0; seed < 40; ++seed) {
    const auto model = model_with_thresholds(seed);
    Camera camera(model, Reuse::kExact, 1 + seed % 3);
    const std::vector<NamedArrays> frames = make_frames(*model, seed, 4);
    for (std::size_t i = 0; i < frames.size(); ++i) {
      ASSERT_TRUE(camera.run(frames[i]) == run_alone(model, frames[i])) << seed << ", frame " << i;
      if (i == 0 || i == 2) {
        EXPECT_EQ(camera.stream.computed_share(), i == 0 ? 1 : 0) << seed;
      }
    }
    least_share = std::min(least_share, camera.stream.computed_share());
  }
  EXPECT_LT(least_share, 0.3);
}

std::vector<Candidate> find_candidates(const Results& results, float score) {
  std::vector<Candidate> found;
  make_decoder(*results.model())->find_candidates(results, score, found);
  return found;
}

/// Each candidate's score, class, box and keypoints.
std::vector<double> list_numbers(const Results& results, float score) {
  const CellDecoder decoder(*results.model(), *results.model()->cell_head());
  std::vector<double> numbers;
  for (const auto& [own_score, cell, class_id] : find_candidates(results, score)) {
    numbers.insert(numbers.end(), {own_score, 1.0 * class_id});
    std::ranges::copy(decoder.centred_box(results.memory(), cell), std::back_inserter(numbers));
    std::ranges::copy(decoder.extras(results.memory(), cell), std::back_inserter(numbers));
  }
  return numbers;
}

TEST(LazyLayers, GiveTheDetectionsOfComputingEverything) {
  int telling_frames = 0;
  for (int seed = 0; seed < 16; ++seed) {
    const auto model = std::make_shared<const Model>(random_detector(seed));
    ASSERT_NO_THROW(validate(*model)) << seed;
    Stream whole(model, {"cpu", 1});
    Stream lazy(model, {"cpu", 2});
    Camera camera(model, Reuse::kExact, 2);
    Results results;
    std::size_t rank = 200;
    for (const NamedArrays& frame : make_frames(*model, seed, 4)) {
      whole.run(frame, results);
      std::vector<Candidate> found = find_candidates(results, 0);
      std::ranges::sort(found, std::greater{}, &Candidate::score);
      // The threshold goes up and down, so that pixels which were left out are needed later.
      const float score = 0.999F * found[rank = 220 - rank].score;
      const std::vector<double> wanted = list_numbers(results, score);
      lazy.skip_boxes_up_to(score);
      lazy.run(frame, results);
      ASSERT_EQ(list_numbers(results, score), wanted) << seed;
      camera.stream.skip_boxes_up_to(score);
      camera.run(frame);
      ASSERT_EQ(list_numbers(camera.results, score), wanted) << seed;
      telling_frames += !wanted.empty() && lazy.computed_share() < 0.8 ? 1 : 0;
    }
  }
  if (cpu::choose_instruction_set().vectors != nullptr) {
    EXPECT_GT(telling_frames, 12) << "too little was left out";
  }
}

TEST(LossyReuse, GivesTheSameBytesOnEveryPathAndThreadCount) {
  int lossy_runs = 0;
  for (int seed = 0; seed < 12; ++seed) {
    const auto model = model_with_thresholds(seed);
    const std::vector<NamedArrays> frames = make_frames(*model, seed, 5);
    std::optional<Bytes> wanted;
    int threads = 0;
    for (const cpu::InstructionSet* path : cpu::instruction_sets()) {
      if (!path->is_supported()) continue;
      const ForcedInstructionSet forced(path->name);
      Camera camera(model, Reuse::kLossy, 1 + threads++ % 3);
      Bytes got;
      for (const NamedArrays& frame : frames)
        std::ranges::copy(camera.run(frame), std::back_inserter(got));
      if (!wanted)
        lossy_runs += list_bytes(camera.results) == run_alone(model, frames.back()) ? 0 : 1;
      ASSERT_TRUE(got == wanted.value_or(got)) << seed << " on " << path->name;
      wanted = got;
    }
  }
  EXPECT_GT(lossy_runs, 3) << "the last frames were all exact, and so test little";
}

/// The RMS, in steps, by which the worst pixel differs from what the layer gives for its inputs.
double measure_worst_pixel(const Layer& layer, const Memory& held) {
  const Tensor& output = held.tensors[layer.output];
  std::vector<std::uint16_t> own(count_elements(output.shape));
  std::vector addresses(held.addresses.begin(), held.addresses.end());
  addresses[layer.output] = reinterpret_cast<std::uint8_t*>(own.data());
  const Memory fresh{held.tensors, addresses};
  Scratch scratch;
  scratch.reserve(layer, output.shape);
  compute_rows(layer, output.shape, fresh, scratch, 0, output.rows());
  double worst = 0;
  for (std::int64_t row = 0, length = output.shape.back(); row < output.rows(); ++row) {
    double squares = 0;
    for (std::int64_t i = row * length; i < (row + 1) * length; ++i)
      squares += std::pow(fresh.element(layer.output, i) - held.element(layer.output, i), 2);
    worst = std::max(worst, std::sqrt(squares / static_cast<double>(length)));
  }
  return worst;
}

TEST(LossyReuse, KeepsEveryPixelWithinItsThresholdHoweverLongThingsCreep) {
  double worst_share = 0;
  for (int seed = 1; seed <= 10; ++seed) {
    const auto model = model_with_thresholds(seed);
    Camera camera(model, Reuse::kLossy, 2);
    const std::vector<NamedArrays> frames = make_frames(*model, seed, seed % 5 == 0 ? 10 : 50);
    for (std::size_t i = 0; i + 1 < frames.size(); ++i) camera.run(frames[i]);
    camera.run(frames.back(), [&](int tensor, const Memory& memory) {
      if (tensor == 0) return;
      // Sixteen bits are compared without their lowest four.
      const double allowed =
          model->tensors[tensor].reuse_threshold + (model->tensors[tensor].bits > 8 ? 16 : 0);
      worst_share =
          std::max(worst_share, measure_worst_pixel(model->layers[tensor - 1], memory) / allowed);
    });
  }
  EXPECT_GT(worst_share, 0.5);
  EXPECT_LE(worst_share, 1);
}

TEST(LossyReuse, StartsAnewWhenToldToAndAfterAFrameThatFailed) {
  const auto model = model_with_thresholds(2);
  const std::vector<NamedArrays> frames = make_frames(*model, 2, 8);
  Camera camera(model, Reuse::kLossy, 1);
  for (int i = 0; i < 5; ++i) camera.run(frames[i]);
  camera.history.forget();
  EXPECT_TRUE(camera.run(frames[5]) == run_alone(model, frames[5]));
  const auto fail = [](int tensor, const Memory& /*memory*/) {
    if (tensor == 1) throw Error("it is cancelled", "Go on.");
  };
  EXPECT_THAT(error_of([&] { camera.run(frames[6], fail); }), HasSubstr("cancelled"));
  EXPECT_TRUE(camera.run(frames[7]) == run_alone(model, frames[7]));
}

/// The toy detector's picture: grey, with one cell that is so much redder.
struct ToyScene {
  ToyScene(std::uint8_t grey, int redness) : pixels(std::size_t{3} * kToySide * kToySide, grey) {
    for (std::size_t i = 0; i < std::size_t{kToyCell} * kToyCell; ++i)
      pixels[3 * (i / kToyCell * kToySide + i % kToyCell)] =
          static_cast<std::uint8_t>(grey + redness);
  }

  [[nodiscard]] Frame frame() const {
    return Frame::packed(pixels.data(), kToySide, kToySide, std::ptrdiff_t{3} * kToySide, false);
  }

  Bytes pixels;
};

std::shared_ptr<const Model> toy_with_thresholds() {
  Model model = toy_detector();
  model.tensors[0].reuse_threshold = 10;
  model.tensors[1].reuse_threshold = 1;
  return std::make_shared<const Model>(std::move(model));
}

TEST(LossyReuse, HidesNoChangeForMoreThan63Frames) {
  Camera camera(toy_with_thresholds(), Reuse::kLossy, 1);
  camera.run(ToyScene(128, 0).frame());
  int frames = 0;
  do {
    camera.run(ToyScene(128, 8).frame());
  } while (++frames < 100 && camera.stream.computed_share() == 0);
  EXPECT_EQ(frames, 64);
}

TEST(LossyReuse, LetsSmallerChangesThroughInTheDark) {
  Camera camera(toy_with_thresholds(), Reuse::kLossy, 1);
  camera.run(ToyScene(20, 0).frame());
  camera.run(ToyScene(20, 8).frame());
  EXPECT_GT(camera.stream.computed_share(), 0);
}

TEST(LossyReuse, HoldsBackACamerasNoiseButNoChangeOfTheSameSize) {
  Random random(0);
  const auto share_after = [&](int light, int noise) {
    ToyScene scene(128, 0);
    for (std::uint8_t& value : scene.pixels) value += random.below(8);
    Camera camera(toy_with_thresholds(), Reuse::kLossy, 1);
    camera.run(scene.frame());
    for (std::uint8_t& value : scene.pixels)
      value += light + (random.below(2) == 0 ? noise : -noise);
    camera.run(scene.frame());
    return camera.stream.computed_share();
  };
  EXPECT_EQ(share_after(0, 16), 0);
  EXPECT_GT(share_after(16, 0), 0);
  EXPECT_GT(share_after(0, 80), 0) << "no camera has so much noise";
}

TEST(LossyReuse, HoldsNothingBackAroundADoubtfulObject) {
  const auto model = toy_with_thresholds();
  Detector detector(model);
  for (const auto& [redness, is_doubtful] : {std::pair(180, true), std::pair(250, false)}) {
    Model bright = *model;
    bright.tensors[0].reuse_threshold = 100;
    Camera camera(std::make_shared<const Model>(bright), Reuse::kLossy, 1);
    camera.run(ToyScene(0, redness).frame());
    const std::vector<Detection>& found = detector.detect(camera.results, {.score = 0.1F});
    ASSERT_EQ(found.size(), 1U);
    ASSERT_EQ(found[0].score < 0.4F, is_doubtful) << found[0].score;
    camera.run(ToyScene(0, redness + 1).frame());
    EXPECT_EQ(camera.stream.computed_share() > 0, is_doubtful);
  }
}

}  // namespace
}  // namespace npu::test
