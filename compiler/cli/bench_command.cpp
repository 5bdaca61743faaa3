#include <algorithm>
#include <atomic>
#include <deque>
#include <future>

#include "compiler/cli/commands.h"
#include "compiler/cli/layer_times.h"
#include "compiler/cli/workload.h"
#include "compiler/support/json.h"
#include "runtime/format/binary.h"

namespace npu::cli {
namespace {

constexpr int kWarmUps = 5;
constexpr int kFewestFrames = 30;
constexpr double kSeconds = 2;

struct Timing {
  std::vector<double> milliseconds;  ///< Of each frame, in rising order.
  double seconds = 0;
};

/// Runs each stream on a thread of its own, until they have done `frames` together and `seconds`
/// have passed.
Timing time_streams(std::deque<Workload>& streams, int frames, double seconds) {
  const auto start = std::chrono::steady_clock::now();
  const auto passed = [&] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  std::atomic<std::int64_t> begun = 0;
  const auto run = [&](Workload& stream) {
    std::vector<double> times;
    while (begun++ < frames || passed() < seconds) times.push_back(stream.run());
    return times;
  };
  std::vector<std::future<std::vector<double>>> others;
  for (std::size_t i = 1; i < streams.size(); ++i)
    others.push_back(std::async(std::launch::async, run, std::ref(streams[i])));
  Timing timing{run(streams[0])};
  for (auto& other : others)
    std::ranges::copy(other.get(), std::back_inserter(timing.milliseconds));
  timing.seconds = passed();
  std::ranges::sort(timing.milliseconds);
  return timing;
}

Json summarize_timing(const Session& session, int streams, const Timing& timing,
                      const BatchTimes& before) {
  const std::vector<double>& times = timing.milliseconds;
  Json json = {{"device", session.device().name()},
               {"isa", session.device().variant()},
               {"threads", session.threads()},
               {"streams", streams},
               {"frames", times.size()},
               {"median_ms", median(times)},
               {"p99_ms", times[(times.size() * 99 + 99) / 100 - 1]},
               {"fps", static_cast<double>(times.size()) / timing.seconds}};
  const BatchTimes after = session.device().batch_times();
  if (const double taken = after.milliseconds - before.milliseconds; taken > 0) {
    json["mean_batch"] = static_cast<double>(after.frames - before.frames) /
                         static_cast<double>(after.batches - before.batches);
    json["network_fps"] = 1000 * static_cast<double>(times.size()) / taken;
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
  if (json.contains("network_fps")) {
    text += fmt::format("\nthe layers alone: {:.1f} frames a second, in batches of {:.1f}",
                        number("network_fps"), number("mean_batch"));
  }
  return text;
}

}  // namespace

ExitStatus bench_command(const RunArguments& arguments, Console& console) {
  if (arguments.times_layers && (arguments.streams > 1 || arguments.session.device == "cuda")) {
    throw Error("--layers times one stream on the processor",
                "Leave out --streams and --device cuda. Nsight Systems shows a GPU's kernels.");
  }
  const std::shared_ptr<const Model> model = load_binary(arguments.binary);
  SharedSession shared(model, arguments.session);
  const BenchInput input(*model, arguments);
  std::deque<Workload> streams;
  for (int i = 0; i < arguments.streams; ++i)
    streams.emplace_back(model, arguments.thresholds(model->thresholds), shared, input);

  time_streams(streams, kWarmUps * arguments.streams, 0);
  const BatchTimes before = shared.session().device().batch_times();
  const Timing timing = arguments.frames > 0 ? time_streams(streams, arguments.frames, 0)
                                             : time_streams(streams, kFewestFrames, kSeconds);
  Json json = summarize_timing(shared.session(), arguments.streams, timing, before);
  if (arguments.times_layers) {
    LayerTimes layers(shared.session());
    for (std::size_t i = 0; i < timing.milliseconds.size(); ++i)
      layers.measure([&](const Session::Observer& observer) { streams[0].run(observer); });
    json.update(layers.summarize());
    if (!console.json) print_layer_times(json, console);
  }
  console.print(console.json ? to_text(json) : describe_timing(json));
  return kDone;
}

}  // namespace npu::cli
