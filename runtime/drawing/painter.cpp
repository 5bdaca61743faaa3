#include "runtime/drawing/painter.h"

#include <fmt/core.h>
#include <pango/pangocairo.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <list>
#include <ranges>
#include <tuple>

#include "runtime/drawing/sprite.h"
#include "runtime/support/rounding.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

constexpr std::size_t kMaxCaptionsKept = 128;
constexpr int kLargestText = 512;

template <typename T>
using Object = std::unique_ptr<T, decltype(&g_object_unref)>;

double share(std::uint32_t color, unsigned shift) {
  return ((color >> shift) & 0xFFU) / 255.0;
}

/// Rounds a box to whole pixels inside the picture. The result is never empty.
Rectangle snap(const Box& box, const Rectangle& picture) {
  const auto round = [](float value, int low, int high) {
    return static_cast<int>(std::lround(std::clamp<double>(value, low, high)));
  };
  const int left = round(box.left, 0, picture.width - 1);
  const int top = round(box.top, 0, picture.height - 1);
  return {left, top, round(box.right, left + 1, picture.width) - left,
          round(box.bottom, top + 1, picture.height) - top};
}

std::string format_caption(const Annotation& annotation, unsigned parts) {
  std::string text;
  const auto add = [&](Style::Part part, const char* separator, const std::string& piece) {
    if ((parts & part) != 0) text += (text.empty() ? "" : separator) + piece;
  };
  add(Style::kLabel, "", annotation.label);
  if (annotation.track) add(Style::kTrack, " ", fmt::format("#{}", *annotation.track));
  if (annotation.detection.score >= 0)
    add(Style::kScore, " ", fmt::format("{:.0f}%", 100 * annotation.detection.score));
  for (const Attribute& each : annotation.attributes) add(Style::kAttributes, ", ", each.label);
  if (annotation.text) add(Style::kText, ": ", annotation.text->characters);
  return text;
}

std::array<PlacedSprite, 4> draw_sides(const Rectangle& box, std::uint32_t color, int line) {
  const auto across = plain_sprite(box.width, std::min(line, box.height), color);
  const auto down = plain_sprite(std::min(line, box.width), box.height, color);
  return {{{box.x, box.y, across},
           {box.x, box.y + box.height - across->height, across},
           {box.x, box.y, down},
           {box.x + box.width - down->width, box.y, down}}};
}

/// Lines start on even pixels and by default have an even width, which keeps their colour in
/// subsampled video.
int choose_line_width(const Rectangle& picture, const Style& style) {
  return style.line_width > 0 ? style.line_width
                              : 2 * std::max(1, std::min(picture.width, picture.height) / 540);
}

int choose_text_size(const Rectangle& picture) {
  return std::clamp(std::min(picture.width, picture.height) / 42, 11, 96);
}

/// A line's counts follow arrows that point the way of their crossings on the screen.
std::string format_counts(const Boundary& boundary) {
  if (!boundary.is_line()) return fmt::format("{}  {}", boundary.name, boundary.inside);
  const float across = boundary.points[1].x - boundary.points[0].x;
  const float down = boundary.points[1].y - boundary.points[0].y;
  const bool is_upright = std::abs(down) > std::abs(across);
  const bool is_left_first = is_upright ? down < 0 : across > 0;
  return fmt::format("{}  {} {}  {} {}", boundary.name, is_upright ? "←" : "↑",
                     is_left_first ? boundary.left : boundary.right, is_upright ? "→" : "↓",
                     is_left_first ? boundary.right : boundary.left);
}

}  // namespace

std::uint32_t class_color(int class_id) {
  constexpr double kGoldenTurn = 0.381966;
  const double hue = std::fmod(0.36 + std::abs(class_id * kGoldenTurn), 1.0) * 6;
  const auto channel = [&](double offset) {
    const double k = std::fmod(offset + hue, 6.0);
    return static_cast<std::uint32_t>(235 * (1 - 0.8 * std::clamp(std::min(k, 4 - k), 0.0, 1.0)));
  };
  return 0xFF000000U | channel(5) << 16U | channel(3) << 8U | channel(1);
}

/// Sets text as text, never as markup. It has its own font map, since Pango's shared one belongs to
/// a thread and a painter may move between threads.
class Painter::Typesetter {
 public:
  std::shared_ptr<const Sprite> caption(const std::string& text, std::uint32_t color,
                                        const std::string& font, int size, int max_width) {
    const Key key{text, color, font, size, max_width};
    auto kept = std::ranges::find(captions_, key, &Caption::first);
    if (kept == captions_.end()) {
      if (captions_.size() == kMaxCaptionsKept) captions_.pop_back();
      kept = captions_.emplace(captions_.end(), key,
                               render(valid_utf8(text), color, font, size, max_width));
    }
    captions_.splice(captions_.begin(), captions_, kept);
    return kept->second;
  }

 private:
  using Key = std::tuple<std::string, std::uint32_t, std::string, int, int>;
  using Caption = std::pair<Key, std::shared_ptr<const Sprite>>;

  std::shared_ptr<Sprite> render(const std::string& text, std::uint32_t color,
                                 const std::string& description, int size, int max_width) {
    PangoFontDescription* font = pango_font_description_from_string(description.c_str());
    if (const int stated = pango_font_description_get_size(font) / PANGO_SCALE; stated > 0)
      size = std::min(stated, kLargestText);
    const int margin = size / 4;
    pango_font_description_set_absolute_size(font, size * PANGO_SCALE);
    pango_layout_set_font_description(layout_.get(), font);
    pango_font_description_free(font);
    pango_layout_set_single_paragraph_mode(layout_.get(), TRUE);
    pango_layout_set_ellipsize(layout_.get(), PANGO_ELLIPSIZE_MIDDLE);
    pango_layout_set_width(layout_.get(), std::max(max_width - 2 * margin, 1) * PANGO_SCALE);
    pango_layout_set_text(layout_.get(), text.c_str(), -1);
    PangoRectangle extent;
    pango_layout_get_pixel_extents(layout_.get(), nullptr, &extent);

    auto sprite =
        plain_sprite(round_up(extent.width + 2 * margin, 2), round_up(extent.height + 2, 2), color);
    sprite->is_plain = false;
    cairo_surface_t* surface = cairo_image_surface_create_for_data(
        reinterpret_cast<unsigned char*>(sprite->pixels.data()), CAIRO_FORMAT_ARGB32, sprite->width,
        sprite->height, 4 * sprite->width);
    cairo_t* canvas = cairo_create(surface);
    const double luma =
        0.299 * share(color, 16) + 0.587 * share(color, 8) + 0.114 * share(color, 0);
    const double ink = luma > 0.5 ? 0 : 1;
    cairo_set_source_rgb(canvas, ink, ink, ink);
    cairo_move_to(canvas, margin - extent.x, 1);
    pango_cairo_show_layout(canvas, layout_.get());
    cairo_destroy(canvas);
    cairo_surface_destroy(surface);
    return sprite;
  }

  static PangoContext* make_context(PangoFontMap* fonts) {
    PangoContext* context = pango_font_map_create_context(fonts);
    cairo_font_options_t* options = cairo_font_options_create();
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);  // Video has no subpixels.
    pango_cairo_context_set_font_options(context, options);
    cairo_font_options_destroy(options);
    return context;
  }

  Object<PangoFontMap> fonts_{pango_cairo_font_map_new(), g_object_unref};
  Object<PangoContext> context_{make_context(fonts_.get()), g_object_unref};
  Object<PangoLayout> layout_{pango_layout_new(context_.get()), g_object_unref};
  std::list<Caption> captions_;  ///< A cache, the most recently used first.
};

Painter::Painter() : typesetter_(std::make_unique<Typesetter>()) {}

Painter::~Painter() = default;

std::vector<PlacedSprite> Painter::paint(const std::vector<Annotation>& annotations,
                                         const Rectangle& picture, const Style& style) {
  const int line = choose_line_width(picture, style);
  const int text_size = choose_text_size(picture);
  std::vector<PlacedSprite> sprites;
  std::vector<PlacedSprite> captions;
  const auto add_figure = [&](const PlacedSprite& placed) {
    if (!placed.sprite->pixels.empty()) sprites.push_back(placed);
  };
  const auto color_of = [&](const Annotation& each) {
    return class_color(style.colors_tracks && each.track ? *each.track : each.detection.class_id);
  };
  for (const Annotation& each : std::views::reverse(annotations)) {
    if (each.mask) add_figure(draw_mask(*each.mask, each.detection.box, color_of(each)));
  }
  for (const Annotation& annotation : std::views::reverse(annotations)) {
    const Detection& detection = annotation.detection;
    Rectangle box = snap(detection.box, picture);
    box = {box.x & ~1, box.y & ~1, round_up(box.width + (box.x & 1), 2),
           round_up(box.height + (box.y & 1), 2)};
    const std::uint32_t color = color_of(annotation);
    if (annotation.polygon.empty()) {
      std::ranges::for_each(draw_sides(box, color, line), add_figure);
    } else {
      std::ranges::for_each(draw_polygon(annotation.polygon, picture, color, line), add_figure);
    }
    std::ranges::for_each(draw_keypoints(annotation.keypoints, color, line), add_figure);

    const std::string text = format_caption(annotation, style.caption);
    if (text.empty()) continue;
    auto caption = typesetter_->caption(text, color, style.font, text_size, picture.width);
    const int x = std::max(0, std::min(box.x, picture.width - caption->width));
    const int y = box.y >= caption->height ? box.y - caption->height : box.y;
    captions.push_back({x, y, std::move(caption)});
  }
  sprites.insert(sprites.end(), captions.begin(), captions.end());
  return sprites;
}

std::vector<PlacedSprite> Painter::paint_boundaries(const std::vector<Boundary>& boundaries,
                                                    const Rectangle& picture, const Style& style) {
  constexpr std::uint32_t kYellow = 0xFFFFD600U;
  constexpr std::uint32_t kOrange = 0xFFFF7A00U;
  std::vector<PlacedSprite> sprites;
  std::vector<PlacedSprite> captions;
  for (const Boundary& each : boundaries) {
    const std::uint32_t color = each.inside > 0 ? kOrange : kYellow;
    std::ranges::move(draw_polygon(each.points, picture, color, choose_line_width(picture, style)),
                      std::back_inserter(sprites));
    auto caption = typesetter_->caption(format_counts(each), color, style.font,
                                        choose_text_size(picture), picture.width);
    const auto place = [](float wanted, int room) {
      return static_cast<int>(std::clamp<double>(wanted, 0, std::max(room, 0))) & ~1;
    };
    captions.push_back({place(each.points[0].x, picture.width - caption->width),
                        place(each.points[0].y, picture.height - caption->height), caption});
  }
  sprites.insert(sprites.end(), captions.begin(), captions.end());
  return sprites;
}

}  // namespace npu
