// Where a frame's time goes, for `npu bench --layers`.
#include "cli/workload.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <numeric>
#include <utility>

#include "runtime/devices/cpu/instruction_set.h"

namespace npu::cli {
namespace {

using Clock = std::chrono::steady_clock;

/// The GMAC/s of the innermost 8-bit loop on all threads, with its operands in the nearest cache.
double measure_peak(const cpu::VectorKernels& kernels, int threads) {
  constexpr int kTries = 8;
  constexpr int kRounds = 1 << 20;
  ThreadTeam team(threads);
  double best = 0;
  for (int i = 0; i < kTries; ++i) {
    std::atomic<std::int64_t> macs = 0;
    const Clock::time_point start = Clock::now();
    team.run(threads, [&](int /*task*/, int /*thread*/) { macs += kernels.measure_peak(kRounds); });
    const std::chrono::duration<double, std::nano> taken = Clock::now() - start;
    best = std::max(best, static_cast<double>(macs) / taken.count());
  }
  return best;
}

std::string describe_work(const Layer& layer) {
  const auto* convolution = std::get_if<Convolution>(&layer.operation);
  if (convolution == nullptr) return std::string(kind_name(layer.operation));
  return fmt::format("{}x{} {} of {}", convolution->rows.size, convolution->columns.size,
                     convolution->groups > 1 ? "grouped" : "dense", count_channels(layer.inputs));
}

}  // namespace

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

LayerTimes::LayerTimes(const Engine& engine)
    : engine_(engine),
      computed_shares_(engine.model->layers.size(), 1),
      share_sums_(engine.model->layers.size()),
      writers_(engine.model->tensors.size(), static_cast<int>(engine.model->layers.size())),
      times_(engine.model->layers.size() + 2) {
  const std::vector<Layer>& layers = engine.model->layers;
  for (int i = 0; i < std::ssize(layers); ++i) writers_[layers[i].output] = i;
}

void LayerTimes::measure(Workload& workload) {
  for (std::vector<double>& times : times_) times.push_back(0);
  is_video_ = workload.is_video();
  workload.advance(true);
  Clock::time_point last = Clock::now();
  const auto charge = [&](std::vector<double>& times) {
    const Clock::time_point now = Clock::now();
    times.back() +=
        std::chrono::duration<double, std::milli>(now - std::exchange(last, now)).count();
  };
  workload.run([&](int tensor, const Memory& /*memory*/) { charge(times_[writers_[tensor]]); },
               computed_shares_);
  charge(times_.back());
  std::ranges::transform(share_sums_, computed_shares_, share_sums_.begin(), std::plus{});
}

/// A video's frames differ in their work, so there it is the mean.
double LayerTimes::typical(const std::vector<double>& times) const {
  return is_video_ ? std::reduce(times.begin(), times.end()) / static_cast<double>(times.size())
                   : median(times);
}

Json LayerTimes::summarize() const {
  const Model& model = *engine_.model;
  const cpu::VectorKernels* kernels = cpu::choose_instruction_set().vectors;
  const bool has_peak = engine_.device->info.name == "cpu" && kernels != nullptr;
  const double peak = has_peak ? measure_peak(*kernels, engine_.threads) : 0;
  Json json = {{"peak_gmacs", has_peak ? Json(peak) : Json()},
               {"input_ms", typical(times_[model.layers.size()])},
               {"output_ms", typical(times_.back())},
               {"layers", Json::array()}};
  for (int i = 0; i < std::ssize(model.layers); ++i) {
    const Layer& layer = model.layers[i];
    const double milliseconds = typical(times_[i]);
    const auto macs = static_cast<double>(count_macs(model, layer)) * share_sums_[i] /
                      static_cast<double>(times_[i].size());
    const bool has_share = has_peak && macs > 0 && milliseconds > 0;
    json["layers"].push_back(
        {{"name", layer_name(model, layer)},
         {"work", describe_work(layer)},
         {"shape", model.tensors[layer.output].shape},
         {"bits", is_wide(model, layer) ? 16 : 8},
         {"macs", std::llround(macs)},
         {"ms", milliseconds},
         {"share_of_peak", has_share ? Json(macs / (milliseconds * 1e6) / peak) : Json()}});
  }
  return json;
}

void print_layer_times(const Json& summary, Console& console) {
  console.print("      ms  of peak  bits  work                 output               layer");
  console.print(fmt::format("{:8.3f}{:17}preprocessing and any host nodes",
                            summary["input_ms"].get<double>(), ""));
  for (const Json& layer : summary["layers"]) {
    const Json& share = layer["share_of_peak"];
    console.print(
        fmt::format("{:8.3f} {:>8} {:5}  {:<20} {:<20} {}", layer["ms"].get<double>(),
                    share.is_null() ? "" : fmt::format("{:.0f}%", 100 * share.get<double>()),
                    layer["bits"].get<int>(), layer["work"].get<std::string>(),
                    to_string(layer["shape"].get<Shape>()), layer["name"].get<std::string>()));
  }
  console.print(fmt::format("{:8.3f}{:17}outputs, decoding and suppression",
                            summary["output_ms"].get<double>(), ""));
  if (summary["peak_gmacs"].is_null()) return;
  console.print(fmt::format("The peak, measured on the innermost 8-bit loop, is {:.0f} GMAC/s.",
                            summary["peak_gmacs"].get<double>()));
}

}  // namespace npu::cli
