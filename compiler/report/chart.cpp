
#include <fmt/format.h>

#include <algorithm>

#include "compiler/report/html.h"

namespace npu {
namespace {

constexpr double kPlotLeft = 75;
constexpr double kPlotWidth = 915;
constexpr double kPlotBottom = 240;
constexpr double kPlotHeight = 225;

}  // namespace

double Chart::left_of(double x) const {
  return kPlotLeft + kPlotWidth * x / width_;
}

double Chart::top_of(double height) const {
  return kPlotBottom - kPlotHeight * std::clamp(height / top_, 0.0, 1.0);
}

void Chart::add_bar(double from, double to, double height, const std::string& style,
                    const std::string& tip, const std::string& anchor) {
  const double width = left_of(to) - left_of(from);
  const double top = std::min(top_of(height), kPlotBottom - 2);
  bars_ += fmt::format(
      R"(<a href="#{}"><rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.2f}" height="{:.1f}" opacity=".75"><title>{}</title></rect></a>)",
      anchor, style, left_of(from), top, std::max(width - 1.5, 0.8 * width), kPlotBottom - top,
      escape_html(tip));
}

std::string Chart::draw(const std::string& across, const std::string& unit) const {
  constexpr int kLines = 4;
  std::string svg = fmt::format(
      R"(<svg class="chart" viewBox="0 0 1000 270" role="img" aria-label="{} over {}">)",
      escape_html(unit), escape_html(across));
  for (int i = 0; i <= kLines; ++i) {
    svg += fmt::format(
        R"(<path class="grid" d="M{0} {1:.1f}h{2}"/><text x="{3}" y="{1:.1f}" dy="4" text-anchor="end">{4:.3g} {5}</text>)",
        kPlotLeft, top_of(top_ * i / kLines), kPlotWidth, kPlotLeft - 6, top_ * i / kLines,
        escape_html(unit));
  }
  svg += bars_ + R"(<polyline class="curve" pointer-events="none" points=")";
  for (const auto& [x, height] : points_)
    svg += fmt::format("{:.1f},{:.1f} ", left_of(x), top_of(height));
  return svg + fmt::format(R"("/><text x="{}" y="262" text-anchor="middle">{}</text></svg>)",
                           kPlotLeft + kPlotWidth / 2, escape_html(across));
}

}  // namespace npu
