#include <fmt/format.h>

#include <utility>

#include "compiler/report/html.h"
#include "compiler/report/report.h"
#include "inspect/listing.h"
#include "runtime/accelerator/program.h"

namespace npu {
namespace {

constexpr double kMebibyte = 1 << 20;

/// Plots the peak of each stretch of time, so that a long program makes no larger page.
void add_memory_line(const accelerator::Profile& profile, Chart& chart) {
  constexpr std::int64_t kStretches = 600;
  auto next = profile.live_bytes.begin();
  std::int64_t live = 0;
  for (std::int64_t i = 0; i < kStretches; ++i) {
    const double end =
        static_cast<double>(profile.frame.cycles) * static_cast<double>(i + 1) / kStretches;
    std::int64_t peak = live;
    for (; next != profile.live_bytes.end() && static_cast<double>(next->first) < end; ++next)
      peak = std::max(peak, live = next->second);
    chart.add_point(end, static_cast<double>(peak) / kMebibyte);
  }
}

}  // namespace

std::string show_schedule(const Model& model) {
  const accelerator::Program program = accelerator::read_program(model);
  const accelerator::Profile profile = profile_program(model, program);
  const std::vector<std::string> descriptions = describe_contexts(model, program);
  Chart chart(static_cast<double>(profile.frame.cycles),
              static_cast<double>(program.target.sram_bytes) / kMebibyte);
  std::string rows;
  double start = 0;
  for (std::size_t i = 0; i < program.contexts.size(); ++i) {
    const accelerator::Costs& costs = profile.contexts[i];
    const double end = start + static_cast<double>(costs.cycles);
    chart.add_bar(std::exchange(start, end), end,
                  static_cast<double>(costs.sram_peak_bytes) / kMebibyte,
                  i % 2 == 0 ? "first" : "second", descriptions[i], fmt::format("context{}", i));
    rows += fmt::format(
        "\n"
        R"(<tr id="context{}"><td class="text">{}</td><td>{}</td><td>{:.1f}%</td><td>{:.2f}</td><td>{:.2f}</td><td>{}</td></tr>)",
        i, escape_html(descriptions[i]), costs.cycles, 100 * costs.utilization(program.target),
        static_cast<double>(costs.sram_peak_bytes) / kMebibyte,
        static_cast<double>(costs.dram_bytes) / kMebibyte, costs.limit());
  }
  add_memory_line(profile, chart);
  return "<h2>Contexts and memory over time</h2><p>" +
         escape_html(describe_frame(program, profile)) +
         R"(.</p><p class="note">A bar is a context: its time and its peak of on-chip memory. The line is the memory in use.</p>)" +
         chart.draw(fmt::format("one frame, of {} simulated cycles", profile.frame.cycles), "MiB") +
         R"(<div class="scroll"><table><tr><th class="text">Context</th><th>Cycles</th><th>MAC use</th><th>On chip MiB</th><th>Traffic MiB</th><th>Limit</th></tr>)" +
         rows + "</table></div>\n";
}

}  // namespace npu
