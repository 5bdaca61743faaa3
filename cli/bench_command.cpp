#include <algorithm>
#include <atomic>
#include <deque>
#include <future>
#include <numeric>

#include "cli/commands.h"
#include "cli/workload.h"
#include "runtime/format/binary.h"
#include "runtime/support/json.h"

namespace npu::cli {
namespace {

constexpr int kWarmUps = 5;
constexpr int kFewestFrames = 30;
constexpr double kSeconds = 2;

struct Timing {
  std::vector<double> milliseconds;  ///< Each frame's time, in rising order.
  double computed_share = 0;         ///< The frames' mean.
  double seconds = 0;                ///< Without the decoding of a video.
};

/// Runs each stream on a thread of its own, until they have done `frames` together and `seconds`
/// have passed. With 0 frames, each runs its video once.
Timing time_streams(std::deque<Workload>& streams, int frames, double seconds) {
  const auto start = std::chrono::steady_clock::now();
  const auto passed = [&] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  std::atomic<std::int64_t> begun = 0;
  const auto run = [&](Workload& stream) {
    std::vector<Workload::Cost> costs;
    stream.rewind();
    while ((frames == 0 || begun++ < frames || passed() < seconds) && stream.advance(frames > 0))
      costs.push_back(stream.run());
    return costs;
  };
  std::vector<std::future<std::vector<Workload::Cost>>> others;
  for (std::size_t i = 1; i < streams.size(); ++i)
    others.push_back(std::async(std::launch::async, run, std::ref(streams[i])));
  std::vector<Workload::Cost> costs = run(streams[0]);
  for (auto& other : others) std::ranges::copy(other.get(), std::back_inserter(costs));
  Timing timing{.seconds = streams[0].is_video() ? 0 : passed()};
  for (const auto& [milliseconds, computed_share] : costs) {
    timing.milliseconds.push_back(milliseconds);
    timing.computed_share += computed_share / static_cast<double>(costs.size());
    if (streams[0].is_video())
      timing.seconds += milliseconds / 1000 / static_cast<double>(streams.size());
  }
  std::ranges::sort(timing.milliseconds);
  return timing;
}

Json summarize_timing(const Engine& engine, int streams, const Timing& timing) {
  const std::vector<double>& times = timing.milliseconds;
  Json json = {
      {"device", engine.device->info.name},
      {"isa", engine.device->info.variant},
      {"threads", engine.threads},
      {"streams", streams},
      {"frames", times.size()},
      {"median_ms", median(times)},
      {"mean_ms", std::reduce(times.begin(), times.end()) / static_cast<double>(times.size())},
      {"p99_ms", times[(times.size() * 99 + 99) / 100 - 1]},
      {"fps", static_cast<double>(times.size()) / timing.seconds},
      {"computed_share", timing.computed_share}};
  if (const auto& [batches, frames, milliseconds] = engine.device->counters; milliseconds > 0) {
    json["mean_batch"] = static_cast<double>(frames) / static_cast<double>(batches);
    json["network_fps"] = 1000 * static_cast<double>(times.size()) / milliseconds;
  }
  return json;
}

std::string describe_timing(const Json& json) {
  const auto counted = [&](const std::string& noun) {
    const int count = json[noun + "s"];
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
  };
  const auto number = [&](const char* key) { return json[key].get<double>(); };
  std::string text =
      fmt::format("{} ({}), {}, {}{}: median {:.2f} ms, p99 {:.2f} ms, {:.1f} frames a second",
                  json["device"].get<std::string>(), json["isa"].get<std::string>(),
                  counted("thread"), json["streams"] == 1 ? "" : counted("stream") + ", ",
                  counted("frame"), number("median_ms"), number("p99_ms"), number("fps"));
  text += fmt::format("\nmean {:.2f} ms, with {:.1f}% of the MACs computed", number("mean_ms"),
                      100 * number("computed_share"));
  if (json.contains("network_fps")) {
    text += fmt::format("\nthe layers alone: {:.1f} frames a second, in batches of {:.1f}",
                        number("network_fps"), number("mean_batch"));
  }
  return text;
}

}  // namespace

std::string measure_speed(const std::shared_ptr<const Model>& model) try {
  constexpr std::size_t kMostFrames = 21;
  constexpr double kMostMilliseconds = 500;
  StreamPool pool(model, {"cpu"});
  Workload workload(pool, {});
  std::vector<double> times;
  for (double total = 0; total < kMostMilliseconds && times.size() < kMostFrames;)
    total += times.emplace_back(workload.run().milliseconds);
  const Engine& engine = pool.engine();
  return fmt::format("speed: {:.2f} ms a frame on this CPU ({}, {} thread{})", median(times),
                     engine.device->info.variant, engine.threads, engine.threads == 1 ? "" : "s");
} catch (const Error& error) {
  // A host node may refuse the synthetic input.
  return fmt::format("speed: not measured, since {}. Try `npu bench --input`", error.what());
}

ExitStatus bench_command(const RunArguments& arguments, Console& console) {
  if (arguments.times_layers && (arguments.streams > 1 || arguments.engine.device == "cuda")) {
    throw Error("--layers times one stream on the processor",
                "Leave out --streams and --device cuda. Nsight Systems shows a GPU's kernels.");
  }
  const std::shared_ptr<const Model> model = load_binary(arguments.binary);
  StreamPool shared(model, arguments.engine);
  std::deque<Workload> streams;
  for (int i = 0; i < arguments.streams; ++i) streams.emplace_back(shared, arguments);

  time_streams(streams, kWarmUps * arguments.streams, 0);
  BatchCounters& counters = shared.engine().device->counters;
  counters.milliseconds = 0;
  counters.batches = counters.frames = 0;
  const Timing timing = arguments.frames > 0 || streams[0].is_video()
                            ? time_streams(streams, arguments.frames, 0)
                            : time_streams(streams, kFewestFrames, kSeconds);
  Json json = summarize_timing(shared.engine(), arguments.streams, timing);
  if (arguments.times_layers) {
    LayerTimes layers(shared.engine());
    streams[0].rewind();
    for (std::size_t i = 0; i < timing.milliseconds.size(); ++i) layers.measure(streams[0]);
    json.update(layers.summarize());
    if (!console.json) print_layer_times(json, console);
  }
  console.print(console.json ? to_text(json) : describe_timing(json));
  return kDone;
}

}  // namespace npu::cli
