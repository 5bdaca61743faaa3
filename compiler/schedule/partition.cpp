// Where the layers are cut into contexts.
#include "compiler/schedule/context_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

namespace npu::accelerator {
namespace {

/// Calls `visit` for each way of running each context that ends at `end` and starts no sooner than
/// `first`. `visit` returns whether a longer context of the same way could still be of use.
void for_each_context(const Geometry& geometry, int first, int end,
                      const std::function<bool(const ContextChoice&)>& visit) {
  first = std::max(first, end - kMostLayersInContext);
  const auto grow_all = [&](auto plan, int bands) {
    for (int layer = end - 1; layer >= first && visit({layer, end, bands, plan.grow()}); --layer) {
    }
  };
  grow_all(WholePlan(geometry, end), ContextChoice::kWhole);
  int lines = 1;
  for (int layer = first; layer < end; ++layer)
    lines = std::max(lines, geometry.output_of(layer).count);
  for (int bands = 2; bands < 2 * lines; bands *= 2)
    grow_all(BandPlan(geometry, end, bands), bands);
}

}  // namespace

std::vector<ContextChoice> partition_layers(const Geometry& geometry,
                                            const std::vector<Tiling>& tilings, int first, int end,
                                            std::int64_t capacity) {
  // For the layers up to each cut: the least time, and the last context of that way.
  std::vector<std::int64_t> least(end + 1);
  std::vector<ContextChoice> last(end + 1);
  for (int cut = first + 1; cut <= end; ++cut) {
    last[cut] = {cut - 1, cut, ContextChoice::kTiled, tilings[cut - 1].estimate};
    least[cut] = least[cut - 1] + last[cut].estimate.cycles;
    for_each_context(geometry, first, cut, [&](const ContextChoice& choice) {
      if (choice.estimate.bytes <= capacity &&
          least[choice.first] + choice.estimate.cycles < least[cut]) {
        least[cut] = least[choice.first] + choice.estimate.cycles;
        last[cut] = choice;
      }
      // A longer context may fit again, since a ring shrinks when its tensor is no longer loaded.
      return choice.estimate.bytes <= 2 * capacity;
    });
  }
  std::vector<ContextChoice> contexts;
  for (int cut = end; cut > first; cut = last[cut].first) contexts.push_back(last[cut]);
  std::ranges::reverse(contexts);
  return contexts;
}

std::string explain_cut(const Geometry& geometry, const ContextChoice& before,
                        const ContextChoice& after) {
  std::int64_t crossing = 0;
  for (int layer = before.first; layer < before.end; ++layer) {
    if (geometry.output_of(layer).last_reader >= before.end)
      crossing += geometry.output_of(layer).bytes();
  }
  const std::string cost =
      fmt::format("; {:.0f} KiB cross here", static_cast<double>(crossing) / 1024);
  std::optional<std::int64_t> smallest;
  std::optional<std::int64_t> fastest;
  for_each_context(geometry, before.first, after.end, [&](const ContextChoice& joined) {
    const auto [bytes, cycles] = joined.estimate;
    if (joined.first > before.first) return true;
    smallest = std::min(smallest.value_or(bytes), bytes);
    if (bytes <= geometry.target.sram_bytes) fastest = std::min(fastest.value_or(cycles), cycles);
    return false;
  });
  if (!smallest) return fmt::format("a context has at most {} layers", kMostLayersInContext) + cost;
  if (!fastest)
    return fmt::format("with the next context it would need {:.0f} KiB, and the chip has {:.0f}",
                       std::ceil(static_cast<double>(*smallest) / 1024),
                       static_cast<double>(geometry.target.sram_bytes) / 1024) +
           cost;
  const std::int64_t slower = *fastest - before.estimate.cycles - after.estimate.cycles;
  return (slower >= 0
              ? fmt::format("with the next context it would fit, but take about {} cycles more",
                            slower)
              : "with the next context, its buffers would leave gaps that are too small to use") +
         cost;
}

}  // namespace npu::accelerator
