#include "gst/picture_output.h"

#include <algorithm>
#include <cmath>

#include "runtime/detections/annotation.h"
#include "runtime/detections/suppression.h"
#include "runtime/session/picture_input.h"
#include "runtime/support/error.h"

namespace npu::gst {
namespace {

/// Height, width and channels.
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

template <typename T>
void denormalize(const Array& output, const Preprocessing& steps, const GstVideoFrame& picture) {
  const std::int64_t channels = steps.channels();
  const std::int64_t width = picture.info.width;
  const std::int64_t count = width * picture.info.height;
  const std::span<const float> values = output.as<float>();
  for (std::int64_t y = 0; y < picture.info.height; ++y) {
    auto* row =
        reinterpret_cast<T*>(static_cast<guint8*>(picture.data[0]) + y * picture.info.stride[0]);
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      for (std::int64_t x = 0, i = y * width; x < width; ++x, ++i) {
        const float pixel =
            values[steps.channels_last ? i * channels + channel : channel * count + i] *
                steps.deviation[channel] +
            steps.mean[channel] + 0.5F;
        row[x * channels + channel] =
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

void write_picture(const Results& results, const MappedFrame& frame) {
  const Model& model = *results.model();
  const auto shape = find_picture_shape(model);
  if (!shape || !model.preprocessing) return;
  const Preprocessing& steps = *model.preprocessing;
  Array output;
  results.read_output(model.outputs[0], output);
  if (output.type != ElementType::kFloat32) output = output.converted(ElementType::kFloat32);

  const bool is_raw = is_raw_frame(frame.frame(), steps);
  const auto format =
      is_raw ? GST_VIDEO_FORMAT_GRAY16_LE
             : std::array{GST_VIDEO_FORMAT_RGB, GST_VIDEO_FORMAT_BGR,
                          GST_VIDEO_FORMAT_GRAY8}[static_cast<std::size_t>(steps.color)];
  GstVideoFrame source{};
  gst_video_info_set_format(&source.info, format, (*shape)[1], (*shape)[0]);
  std::vector<std::uint16_t> pixels((source.info.size + 1) / 2);
  source.data[0] = pixels.data();
  (is_raw ? denormalize<std::uint16_t> : denormalize<std::uint8_t>)(output, steps, source);

  const Rectangle visible = frame.frame().area;
  const Box input = to_box({0, 0, steps.width, steps.height});
  const Box placed = to_box(results.fit.placed);
  const Box seen = intersect(placed, input);
  const Rectangle from =
      rounded(Mapping::between(input, to_box({0, 0, source.info.width, source.info.height}))(seen));
  const Rectangle to = rounded(Mapping::between(placed, to_box(visible))(seen));
  if (std::min({from.width, from.height, to.width, to.height}) < 1) return;
  GstVideoFrame target =
      frame.window({0, 0, visible.x + visible.width, visible.y + visible.height});
  source.info.fps_n = target.info.fps_n;
  source.info.fps_d = target.info.fps_d;
  source.info.interlace_mode = target.info.interlace_mode = GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;
  if (GST_VIDEO_INFO_IS_GRAY(&source.info) && GST_VIDEO_INFO_IS_GRAY(&target.info))
    source.info.colorimetry = target.info.colorimetry;
  GstStructure* options = gst_structure_new("options", GST_VIDEO_CONVERTER_OPT_FILL_BORDER,
                                            G_TYPE_BOOLEAN, FALSE, nullptr);
  for (const auto& [name, value] : std::initializer_list<std::pair<const char*, int>>{
           {GST_VIDEO_CONVERTER_OPT_SRC_X, from.x},
           {GST_VIDEO_CONVERTER_OPT_SRC_Y, from.y},
           {GST_VIDEO_CONVERTER_OPT_SRC_WIDTH, from.width},
           {GST_VIDEO_CONVERTER_OPT_SRC_HEIGHT, from.height},
           {GST_VIDEO_CONVERTER_OPT_DEST_X, to.x},
           {GST_VIDEO_CONVERTER_OPT_DEST_Y, to.y},
           {GST_VIDEO_CONVERTER_OPT_DEST_WIDTH, to.width},
           {GST_VIDEO_CONVERTER_OPT_DEST_HEIGHT, to.height}})
    gst_structure_set(options, name, G_TYPE_INT, value, nullptr);
  GstVideoConverter* converter = gst_video_converter_new(&source.info, &target.info, options);
  if (converter == nullptr) {
    throw Error(fmt::format("GStreamer cannot turn the model's picture into {}",
                            GST_VIDEO_INFO_NAME(&target.info)),
                "Put videoconvert before npuinfer, and ask for RGB.");
  }
  gst_video_converter_frame(converter, &source, &target);
  gst_video_converter_free(converter);
}

}  // namespace npu::gst
