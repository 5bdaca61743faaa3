#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace npu {

/// Escapes any bytes for the text of an element or of a quoted attribute.
std::string escape_html(std::string_view text);

/// Turns a relative path into a URL that may stand in a quoted attribute.
std::string escape_url(std::string_view path);

/// Wraps the markup `body` in a whole page.
std::string make_page(std::string_view title, std::string_view body);

/// Bars and a line over an axis from 0 to `width`, as inline SVG. All strings are plain text.
class Chart {
 public:
  /// Heights above `top` are clipped.
  Chart(double width, double top) : width_(width), top_(top) {}

  /// `style` is "first" or "second". `anchor` is the id that a click leads to.
  void add_bar(double from, double to, double height, const std::string& style,
               const std::string& tip, const std::string& anchor);
  void add_point(double x, double height) { points_.emplace_back(x, height); }
  [[nodiscard]] std::string draw(const std::string& across, const std::string& unit) const;

 private:
  [[nodiscard]] double left_of(double x) const;
  [[nodiscard]] double top_of(double height) const;

  double width_;
  double top_;
  std::string bars_;
  std::vector<std::pair<double, double>> points_;
};

}  // namespace npu
