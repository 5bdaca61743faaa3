// What must hold on any GPU, real or emulated.

#include <future>
#include <numeric>

#include "runtime/engine/stream_pool.h"
#include "runtime/heads/detector.h"
#include "runtime/support/random.h"
#include "tests/cuda/compare.h"
#include "tests/support/models.h"
#include "tests/support/noise_frame.h"

namespace npu::test {
namespace {

Output whole_output(const Model& model, int tensor) {
  const Shape& shape = model.tensors[tensor].shape;
  return {{std::to_string(tensor), ElementType::kFloat32, shape},
          Output::Source::kDevice,
          {shape, {{Shape(shape.size()), dense_view(tensor, shape)}}}};
}

/// Its output is its input, as that is quantized.
Model picture_copier(Preprocessing steps, int bits) {
  steps.channels_last = true;
  for (int i = 0; i < steps.channels(); ++i) {
    steps.mean.push_back(static_cast<float>(30 * i));
    steps.deviation.push_back(static_cast<float>(60 - i));
  }
  const Shape shape = {1, steps.height, steps.width, steps.channels()};
  Model model;
  model.inputs = {{"x", ElementType::kFloat32, shape}};
  model.preprocessing = steps;
  model.tensors = {{"x", shape, bits, bits == 8 ? 0.019F : 0.0001F, bits == 8 ? 31 : 12345}};
  model.segments = {{std::nullopt, {{"x", dense_view(0, shape)}}, 0, {}}};
  model.outputs = {whole_output(model, 0)};
  return model;
}

TEST_F(OnGpu, GivesTheCpusBytesForRandomGraphs) {
  for (int seed = 0; seed < 240; ++seed) ASSERT_TRUE(gives_same_bytes(random_model(seed), seed));
}

TEST_F(OnGpu, GivesTheCpusBytesWhereChannelsAreManyAndAligned) {
  for (int seed = 0; seed < 60; ++seed)
    ASSERT_TRUE(gives_same_bytes(aligned_random_model(seed), seed));
}

TEST_F(OnGpu, GathersFromAConstantAndReadsAViewOfManyAxes) {
  Model model;
  model.inputs = {{"x", ElementType::kFloat32, {720}}};
  model.tensors = {{"indices", {720}, 32, 1, 1 << 30},
                   {"table", {9, 7}, 16, 1, 300, std::vector<std::uint8_t>(126)},
                   {"rows", {720, 7}, 16, 1, 300},
                   {"turned", {7, 2, 3, 4, 5, 6}, 8, 1, 9}};
  std::iota(model.tensors[1].constant.begin(), model.tensors[1].constant.end(), 100);
  View turned = dense_view(2, {6, 5, 4, 3, 2, 7});
  std::ranges::reverse(turned.axes);
  turned.offset = turned.axes[2].at(2);
  turned.axes[2].stride *= -1;
  model.layers = {{{"gather"}, {dense_view(0, {720}), dense_view(1, {9, 7})}, 2, Gather{}},
                  {{"turn"}, {turned}, 3, Rearrange{{Shape(6)}, {{1, 8}}}}};
  model.segments = {{std::nullopt, {{"x", dense_view(0, {720}), 9}}, 2, {}}};
  model.outputs = {whole_output(model, 1), whole_output(model, 2), whole_output(model, 3)};
  Array indices(ElementType::kFloat32, {720});
  for (int i = 0; i < 720; ++i) indices.set(i, i * i % 17 - 8);
  Pair pair(model);
  pair.run(NamedArrays{{"x", indices}});
  EXPECT_TRUE(have_same_tensors(pair.got, pair.wanted));
}

TEST_F(OnGpu, AddsUpAWindowThatIsTooDeepForTheTensorCores) {
  // The largest sums that there are, on either side of where a plane's would wrap around.
  for (const int depth : {32896, 32904, 70000}) {
    Model model;
    model.inputs = {{"x", ElementType::kFloat32, {1, 1, 1, depth}}};
    model.tensors = {{"x", {1, 1, 1, depth}, 16, 1, 60000}, {"sum", {1, 1, 1, 1}, 16, 1, 32768}};
    WideKernel kernel{std::vector<std::int16_t>(depth, -127 * 256 + 128), {0}, {{1, 22}}, 1 << 21};
    for (int i = 0; i <= WideKernel::kSegments; ++i) kernel.knots.push_back((i - 512) * 2000);
    const View input = dense_view(0, model.tensors[0].shape);
    model.layers = {{{"sum"}, {input}, 1, Convolution{.kernel = kernel}}};
    model.segments = {{std::nullopt, {{"x", input}}, 1, {}}};
    model.outputs = {whole_output(model, 1)};
    Array bright(ElementType::kFloat32, model.inputs[0].shape);
    for (int i = 0; i < depth; ++i) bright.set(i, 5535);
    Pair pair(model);
    pair.run(NamedArrays{{"x", bright}});
    EXPECT_TRUE(have_same_tensors(pair.got, pair.wanted)) << depth;
    EXPECT_THAT(pair.wanted.memory().element(1, 0),
                testing::AllOf(testing::Gt(0), testing::Lt(32768)));
  }
}

TEST_F(OnGpu, ShowsAnObserverEveryTensor) {
  Pair pair(random_model(1));
  const auto observe = [&](Stream& stream) {
    std::map<int, std::vector<std::uint8_t>> seen;
    stream.run(random_input(*pair.model, 1), pair.got, [&](int tensor, const Memory& memory) {
      const std::uint8_t* bytes = memory.addresses[tensor];
      seen[tensor].assign(bytes, bytes + memory.tensors[tensor].size_in_bytes());
    });
    return seen;
  };
  const auto seen = observe(pair.cuda);
  EXPECT_EQ(seen.size(), pair.model->tensors.size());
  EXPECT_TRUE(seen == observe(pair.cpu));
}

TEST_F(OnGpu, KeepsTensorsFromSegmentToSegment) {
  Model model = random_model(2);
  model.segments.push_back({.layers = model.segments[0].layers - 2});
  model.segments[0].layers = 2;
  EXPECT_TRUE(gives_same_bytes(model, 2));
  EXPECT_FALSE(Pair(model).cuda.engine()->device->info.runs_batches);
}

TEST_F(OnGpu, PreprocessesAsTheCpuDoes) {
  for (int seed = 0; seed < 48; ++seed) {
    Random random(seed);
    Pair pair(picture_copier({.height = pick(random, 1, 24),
                              .width = pick(random, 1, 70),
                              .color = static_cast<ColorOrder>(seed % 3),
                              .resize = static_cast<ResizeMode>(seed % 4)},
                             seed / 12 % 2 == 0 ? 8 : 16));
    for (int turn = 0; turn < 6; ++turn) {
      std::deque<GuardedBytes> planes;
      Frame frame = noise_frame(random, planes);
      for (int crop = 0; crop < 2; ++crop) {
        pair.run(frame);
        ASSERT_TRUE(have_same_tensors(pair.got, pair.wanted))
            << "seed " << seed << ", turn " << turn;
        ASSERT_EQ(pair.got.fit.placed, pair.wanted.fit.placed);
        Rectangle& area = frame.area;
        const int x = pick(random, 0, area.width - 1);
        const int y = pick(random, 0, area.height - 1);
        area = {x, y, pick(random, 1, area.width - x), pick(random, 1, area.height - y)};
      }
    }
  }
}

TEST_F(OnGpu, DecodesHeadsAsTheHostDoes) {
  for (int seed = 0; seed < 18; ++seed) {
    Pair pair(random_head(seed));
    for (const float score : {0.001F, 0.5F, 0.95F, 1.0F}) {
      pair.cuda.skip_boxes_up_to(score);
      pair.run(random_input(*pair.model, seed));
      ASSERT_TRUE(pair.got.is_decoded);
      ASSERT_EQ(pair.got.proposals.empty(), score == 1) << "seed " << seed;
      ASSERT_TRUE(have_same_detections(pair.got, pair.wanted, score)) << "seed " << seed;
      ASSERT_TRUE(have_same_detections(pair.got, pair.wanted, (1 + score) / 2)) << "seed " << seed;
    }
    pair.cuda.skip_boxes_up_to(0);
    pair.run(random_input(*pair.model, seed));
    ASSERT_TRUE(have_same_tensors(pair.got, pair.wanted));
  }
}

TEST_F(OnGpu, LosesNoCandidateWhenThereAreVeryMany) {
  Model model = random_head(0);
  auto& head = std::get<CellHead>(model.head.value().recipe);
  head.levels.resize(70, head.levels[0]);
  model.outputs[0].port.shape = head.output_shape();
  Pair pair(model);
  pair.cuda.skip_boxes_up_to(1e-6F);
  pair.run(random_input(model, 0));
  EXPECT_FALSE(pair.got.is_decoded);
  EXPECT_TRUE(have_same_detections(pair.got, pair.wanted, 1e-6F));
}

TEST_F(OnGpu, SharesAModelWithTheCpuIfItDeclinesLayers) {
  const DeviceKind kind{"cuda", find_device("cuda").open, [](const Layer& layer) {
                          return std::holds_alternative<Convolution>(layer.operation);
                        }};
  for (int seed = 0; seed < 3; ++seed) {
    const auto model = std::make_shared<const Model>(random_model(seed));
    const auto engine = std::make_shared<Engine>(model, EngineOptions{"cpu", 1});
    Results wanted;
    Stream(engine).run(random_input(*model, seed), wanted);
    engine->device = open_device(kind, *model);
    Results got;
    Stream(engine).run(random_input(*model, seed), got);
    EXPECT_TRUE(have_same_tensors(got, wanted)) << seed;
  }
}

TEST_F(OnGpu, GivesEachOfManyStreamsItsOwnBoxes) {
  const auto model = std::make_shared<const Model>(toy_detector());
  StreamPool shared(model, {"cuda", 1});
  const auto stream = [&](int number) {
    Stream cpu(model, {"cpu", 1});
    Results wanted;
    Results got;
    for (int turn = 0; turn < 5; ++turn) {
      const ToyPicture picture(5 * number + turn);
      cpu.run(picture.frame(), wanted);
      shared.take_turn({}, [&](Stream& stream) {
        stream.skip_boxes_up_to((number + turn) % 2 == 0 ? 0.25F : 0);
        stream.run(picture.frame(), got);
      });
      EXPECT_TRUE(have_same_detections(got, wanted, 0.25F));
      EXPECT_EQ(Detector(model).detect(got, {}).size(), 2U);
    }
  };
  std::vector<std::future<void>> streams(40);
  for (int i = 0; i < 40; ++i) streams[i] = std::async(std::launch::async, stream, i);
  for (std::future<void>& each : streams) each.get();
  EXPECT_EQ(shared.engine().device->counters.frames, 200);
}

}  // namespace
}  // namespace npu::test
