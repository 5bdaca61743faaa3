#include "gst/infer/picture_output.h"

#include <algorithm>
#include <cmath>

#include "runtime/detections/annotation.h"
#include "runtime/detections/suppression.h"
#include "runtime/engine/picture_input.h"
#include "runtime/heads/outputs.h"
#include "runtime/support/error.h"

namespace npu::gst {
namespace {

Rectangle rounded(const Box& box) {
  const auto whole = [](float value) { return static_cast<int>(std::lround(value)); };
  return {whole(box.left), whole(box.top), whole(box.right) - whole(box.left),
          whole(box.bottom) - whole(box.top)};
}

/// Writes the upright `output` into a picture that is stored as `back` turns it.
template <typename T>
void denormalize(const OutputPicture& output, const Orientation& back,
                 const GstVideoFrame& picture) {
  const GstVideoInfo& info = picture.info;
  const int width = back.transposes ? info.height : info.width;
  const int height = back.transposes ? info.width : info.height;
  const auto offset = [&](int x, int y) {
    const Rectangle place = back({x, y, 1, 1}, width, height);
    return std::ptrdiff_t{place.y} * info.stride[0] +
           std::ptrdiff_t{place.x} * info.finfo->pixel_stride[0];
  };
  const std::ptrdiff_t step = offset(1, 0) - offset(0, 0);
  const Preprocessing& steps = output.layout;
  for (int channel = 0; channel < steps.channels(); ++channel) {
    guint8* first = GST_VIDEO_FRAME_COMP_DATA(
        &picture, steps.color == ColorOrder::kBgr ? 2 - channel : channel);
    for (int y = 0; y < height; ++y) {
      guint8* row = first + offset(0, y);
      for (std::int64_t x = 0, i = std::int64_t{y} * width; x < width; ++x, ++i) {
        const float pixel = output.pixel(i, channel) + 0.5F;
        *reinterpret_cast<T*>(row + x * step) =
            static_cast<T>(pixel > 0 ? std::min<float>(pixel, std::numeric_limits<T>::max()) : 0);
      }
    }
  }
}

}  // namespace

void require_picture_output(const Model& model) {
  if (find_output_picture(model)) return;
  throw Error(
      "output=picture needs a model that gives a depth map, a matte, or one output with the layout "
      "and channels of its input",
      "`npu inspect` shows this one's. Leave `output` unset to get tensors.");
}

void write_picture(const Results& results, const Frame& stored, const Orientation& orientation,
                   const MappedFrame& frame) {
  const OutputPicture output = read_output_picture(results);
  const Preprocessing& steps = results.model()->preprocessing.value();
  const bool is_raw = is_raw_frame(stored, output.layout);
  const bool is_gray = output.layout.channels() == 1;
  const Orientation back = orientation.inverse();
  const Rectangle made{0, 0, output.layout.width, output.layout.height};
  const Rectangle size = back(made, made.width, made.height);
  GstVideoFrame source{};
  gst_video_info_set_format(&source.info,
                            is_raw
                                ? (is_gray ? GST_VIDEO_FORMAT_GRAY16_LE : GST_VIDEO_FORMAT_ARGB64)
                                : (is_gray ? GST_VIDEO_FORMAT_GRAY8 : GST_VIDEO_FORMAT_RGB),
                            size.width, size.height);
  std::vector<std::uint16_t> pixels((source.info.size + 1) / 2, 0xFFFF);  // Any alpha is opaque.
  source.data[0] = pixels.data();
  (is_raw ? denormalize<std::uint16_t> : denormalize<std::uint8_t>)(output, back, source);

  const Rectangle& visible = stored.area;
  const Rectangle upright = orientation.turned(visible.width, visible.height);
  const Box input = to_box({0, 0, steps.width, steps.height});
  const Box placed = to_box(results.fit.placed);
  const auto place_in = [&, seen = intersect(placed, input)](const Box& whole,
                                                             const Rectangle& picture) {
    return back(rounded(Mapping::between(whole, to_box(picture))(seen)), picture.width,
                picture.height);
  };
  const Rectangle from = place_in(input, made);
  const Rectangle to = place_in(placed, upright);
  if (std::min({from.width, from.height, to.width, to.height}) < 1) return;
  GstVideoFrame target =
      frame.window({0, 0, visible.x + visible.width, visible.y + visible.height});
  if (GST_VIDEO_INFO_IS_GRAY(&source.info) && GST_VIDEO_INFO_IS_GRAY(&target.info))
    source.info.colorimetry = target.info.colorimetry;
  GstStructure* options = gst_structure_new("options", GST_VIDEO_CONVERTER_OPT_FILL_BORDER,
                                            G_TYPE_BOOLEAN, FALSE, nullptr);
  for (const auto& [name, value] : std::initializer_list<std::pair<const char*, int>>{
           {GST_VIDEO_CONVERTER_OPT_SRC_X, from.x},
           {GST_VIDEO_CONVERTER_OPT_SRC_Y, from.y},
           {GST_VIDEO_CONVERTER_OPT_SRC_WIDTH, from.width},
           {GST_VIDEO_CONVERTER_OPT_SRC_HEIGHT, from.height},
           {GST_VIDEO_CONVERTER_OPT_DEST_X, visible.x + to.x},
           {GST_VIDEO_CONVERTER_OPT_DEST_Y, visible.y + to.y},
           {GST_VIDEO_CONVERTER_OPT_DEST_WIDTH, to.width},
           {GST_VIDEO_CONVERTER_OPT_DEST_HEIGHT, to.height}})
    gst_structure_set(options, name, G_TYPE_INT, value, nullptr);
  convert_frame(source, target, options);
}

}  // namespace npu::gst
