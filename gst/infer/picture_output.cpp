#include "gst/infer/picture_output.h"

#include <algorithm>
#include <cmath>

#include "runtime/detections/annotation.h"
#include "runtime/detections/suppression.h"
#include "runtime/engine/picture_input.h"
#include "runtime/support/error.h"

namespace npu::gst {
namespace {

/// The height, width and channels of the model's output, if that is a picture.
std::optional<std::array<std::int64_t, 3>> find_picture_shape(const Model& model) {
  if (model.outputs.size() != 1 || !model.preprocessing) return std::nullopt;
  const Port& port = model.outputs[0].port;
  const Shape& shape = port.shape;
  if (shape.size() != 4 || shape[0] != 1 || std::ranges::min(shape) < 1 ||
      port.type == ElementType::kString)
    return std::nullopt;
  const auto sizes = model.preprocessing->channels_last ? std::array{shape[1], shape[2], shape[3]}
                                                        : std::array{shape[2], shape[3], shape[1]};
  return sizes[2] == model.preprocessing->channels() ? std::optional(sizes) : std::nullopt;
}

Rectangle rounded(const Box& box) {
  const auto whole = [](float value) { return static_cast<int>(std::lround(value)); };
  return {whole(box.left), whole(box.top), whole(box.right) - whole(box.left),
          whole(box.bottom) - whole(box.top)};
}

/// Writes the upright `output` into a picture that is stored as `back` turns it.
template <typename T>
void denormalize(const Array& output, const Preprocessing& steps, const Orientation& back,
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
  const std::int64_t channels = steps.channels();
  const std::span<const float> values = output.as<float>();
  for (int channel = 0; channel < channels; ++channel) {
    guint8* first = GST_VIDEO_FRAME_COMP_DATA(
        &picture, steps.color == ColorOrder::kBgr ? 2 - channel : channel);
    for (int y = 0; y < height; ++y) {
      guint8* row = first + offset(0, y);
      for (std::int64_t x = 0, i = std::int64_t{y} * width; x < width; ++x, ++i) {
        const float pixel =
            values[steps.channels_last ? i * channels + channel
                                       : std::int64_t{channel} * width * height + i] *
                steps.deviation[channel] +
            steps.mean[channel] + 0.5F;
        *reinterpret_cast<T*>(row + x * step) =
            static_cast<T>(pixel > 0 ? std::min<float>(pixel, std::numeric_limits<T>::max()) : 0);
      }
    }
  }
}

}  // namespace

void require_picture_output(const Model& model) {
  if (find_picture_shape(model)) return;
  throw Error(
      "output=picture needs a model whose one output has the layout and channels of its input",
      "`npu inspect` shows this one's. Leave `output` unset to get tensors.");
}

void write_picture(const Results& results, const Frame& stored, const Orientation& orientation,
                   const MappedFrame& frame) {
  const Model& model = *results.model();
  const auto shape = find_picture_shape(model);
  if (!shape || !model.preprocessing) return;
  const Preprocessing& steps = *model.preprocessing;
  Array output;
  results.read_output(model.outputs[0], output);
  if (output.type != ElementType::kFloat32) output = output.converted(ElementType::kFloat32);

  const bool is_raw = is_raw_frame(stored, steps);
  const bool is_gray = steps.channels() == 1;
  const Orientation back = orientation.inverse();
  const Rectangle made{0, 0, static_cast<int>((*shape)[1]), static_cast<int>((*shape)[0])};
  const Rectangle size = back(made, made.width, made.height);
  GstVideoFrame source{};
  gst_video_info_set_format(&source.info,
                            is_raw
                                ? (is_gray ? GST_VIDEO_FORMAT_GRAY16_LE : GST_VIDEO_FORMAT_ARGB64)
                                : (is_gray ? GST_VIDEO_FORMAT_GRAY8 : GST_VIDEO_FORMAT_RGB),
                            size.width, size.height);
  std::vector<std::uint16_t> pixels((source.info.size + 1) / 2, 0xFFFF);  // Any alpha is opaque.
  source.data[0] = pixels.data();
  (is_raw ? denormalize<std::uint16_t> : denormalize<std::uint8_t>)(output, steps, back, source);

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
