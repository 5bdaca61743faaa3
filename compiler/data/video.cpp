#include "compiler/data/video.h"

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/display.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>
}

#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "runtime/preprocess/fit.h"
#include "runtime/support/error.h"

namespace npu {
namespace {

Colorimetry read_colorimetry(const AVFrame& frame, const AVPixFmtDescriptor& format) {
  Colorimetry colors = kBt601;
  if (frame.colorspace == AVCOL_SPC_UNSPECIFIED) colors = assume_colorimetry(frame.height);
  if (frame.colorspace == AVCOL_SPC_BT709) colors = kBt709;
  if (frame.colorspace == AVCOL_SPC_BT2020_NCL) colors = kBt2020;
  colors.full_range =
      frame.color_range == AVCOL_RANGE_JPEG || std::string_view(format.name).starts_with("yuvj");
  return colors;
}

/// Quarter turns clockwise that bring a phone's video upright.
int count_turns(const AVStream& stream) {
#if LIBAVFORMAT_VERSION_INT >= AV_VERSION_INT(60, 15, 100)
  const AVPacketSideData* side =
      av_packet_side_data_get(stream.codecpar->coded_side_data, stream.codecpar->nb_coded_side_data,
                              AV_PKT_DATA_DISPLAYMATRIX);
  const std::uint8_t* matrix = side == nullptr ? nullptr : side->data;
#else
  const std::uint8_t* matrix = av_stream_get_side_data(&stream, AV_PKT_DATA_DISPLAYMATRIX, nullptr);
#endif
  if (matrix == nullptr) return 0;
  const double degrees = av_display_rotation_get(reinterpret_cast<const std::int32_t*>(matrix));
  return std::isnan(degrees) ? 0 : static_cast<int>(std::lround(-degrees / 90) + 4) % 4;
}

void turn_clockwise(Frame& frame) {
  for (Component& component : frame.components) {
    if (component.data == nullptr) continue;
    component = {
        component.data + ((frame.area.height - 1) >> component.y_shift) * component.row_stride,
        static_cast<int>(-component.row_stride), component.pixel_stride, component.y_shift,
        component.x_shift};
  }
  std::swap(frame.area.width, frame.area.height);
}

}  // namespace

struct VideoReader::State {
  State() = default;
  ~State() {
    sws_freeContext(converter);
    av_frame_free(&frame);
    av_packet_free(&packet);
    avcodec_free_context(&decoder);
    avformat_close_input(&file);
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  AVFormatContext* file = nullptr;
  AVStream* stream = nullptr;
  AVCodecContext* decoder = nullptr;
  AVPacket* packet = av_packet_alloc();
  AVFrame* frame = av_frame_alloc();
  SwsContext* converter = nullptr;
  std::vector<std::uint8_t> converted;
  int damaged = 0;
};

VideoReader::VideoReader(const std::filesystem::path& path) : state_(std::make_unique<State>()) {
  const auto check = [&](int status) {
    if (status >= 0) return status;
    std::array<char, AV_ERROR_MAX_STRING_SIZE> reason{};
    av_strerror(status, reason.data(), reason.size());
    throw Error(fmt::format("cannot read \"{}\" as a video: {}", path.string(), reason.data()),
                "Give a picture, a video, a .npy or .npz file, or a folder of them.");
  };
  av_log_set_level(AV_LOG_QUIET);
  State& state = *state_;
  // A name is always a file's, and a playlist cannot lead to the network.
  AVDictionary* options = nullptr;
  av_dict_set(&options, "protocol_whitelist", "file", 0);
  const int status =
      avformat_open_input(&state.file, ("file:" + path.string()).c_str(), nullptr, &options);
  av_dict_free(&options);
  check(status);
  for (const AVStream* stream : std::span(state.file->streams, state.file->nb_streams)) {
    if (const AVCodecParameters& stated = *stream->codecpar; stated.width > 0 && stated.height > 0)
      check_picture_size(stated.width, stated.height,
                         fmt::format("the video \"{}\"", path.string()));
  }
  check(avformat_find_stream_info(state.file, nullptr));
  const AVCodec* codec = nullptr;
  state.stream =
      state.file
          ->streams[check(av_find_best_stream(state.file, AVMEDIA_TYPE_VIDEO, -1, -1, &codec, 0))];
  // FFmpeg would draw a text file as a terminal's picture.
  if (codec->id == AV_CODEC_ID_ANSI) check(AVERROR_INVALIDDATA);
  state.decoder = avcodec_alloc_context3(codec);
  check(avcodec_parameters_to_context(state.decoder, state.stream->codecpar));
  check(avcodec_open2(state.decoder, codec, nullptr));
}

VideoReader::~VideoReader() = default;

bool VideoReader::advance() {
  State& state = *state_;
  for (bool is_draining = false;;) {
    const int status = avcodec_receive_frame(state.decoder, state.frame);
    if (status >= 0) return true;
    if (status == AVERROR_EOF || is_draining) return false;
    av_packet_unref(state.packet);
    is_draining = av_read_frame(state.file, state.packet) < 0;
    if (!is_draining && state.packet->stream_index != state.stream->index) continue;
    const bool is_refused =
        avcodec_send_packet(state.decoder, is_draining ? nullptr : state.packet) < 0;
    if (!is_draining && (is_refused || (state.packet->flags & AV_PKT_FLAG_CORRUPT) != 0))
      ++state.damaged;
  }
}

Frame VideoReader::frame() {
  State& state = *state_;
  const AVFrame& decoded = *state.frame;
  const auto pixel_format = static_cast<AVPixelFormat>(decoded.format);
  const AVPixFmtDescriptor& format = *av_pix_fmt_desc_get(pixel_format);
  Frame frame{ColorModel::kYuv,
              {},
              {0, 0, decoded.width, decoded.height},
              read_colorimetry(decoded, format)};
  const bool is_rgb = (format.flags & AV_PIX_FMT_FLAG_RGB) != 0;
  if (format.nb_components >= 3 && format.comp[0].depth == 8 && format.comp[1].depth == 8) {
    if (is_rgb) frame.model = ColorModel::kRgb;
    for (int i = 0; i < 3; ++i) {
      const AVComponentDescriptor& place = format.comp[i];
      frame.components[i] = {decoded.data[place.plane] + place.offset, place.step,
                             decoded.linesize[place.plane], i == 0 ? 0 : format.log2_chroma_w,
                             i == 0 ? 0 : format.log2_chroma_h};
    }
  } else {
    // Deeper YUV keeps its colours, so that we still convert them ourselves.
    const bool stays_yuv = !is_rgb && format.nb_components >= 3;
    const int stride = (decoded.width + 127) / 64 * 64;
    const std::size_t size = std::size_t{1} * stride * decoded.height;
    state.converted.resize(3 * size);
    const std::array<std::uint8_t*, 4> planes = {state.converted.data(), &state.converted[size],
                                                 &state.converted[2 * size]};
    const std::array<int, 4> strides = {stride, stride, stride};
    state.converter = sws_getCachedContext(state.converter, decoded.width, decoded.height,
                                           pixel_format, decoded.width, decoded.height,
                                           stays_yuv ? AV_PIX_FMT_YUV444P : AV_PIX_FMT_GBRP,
                                           SWS_BILINEAR | SWS_BITEXACT, nullptr, nullptr, nullptr);
    if (state.converter == nullptr) {
      throw Error(fmt::format("cannot convert video of the format {}", format.name),
                  "Encode it as yuv420p.");
    }
    sws_scale(state.converter, decoded.data, decoded.linesize, 0, decoded.height, planes.data(),
              strides.data());
    if (!stays_yuv) frame.model = ColorModel::kRgb;
    for (int i = 0; i < 3; ++i)
      frame.components[i] = {planes[stays_yuv ? i : (i + 2) % 3], 1, stride};
  }
  for (int turns = count_turns(*state.stream); turns > 0; --turns) turn_clockwise(frame);
  return frame;
}

std::optional<std::uint64_t> VideoReader::time() const {
  const AVStream& stream = *state_->stream;
  const std::int64_t stamp = state_->frame->best_effort_timestamp;
  const std::int64_t start = stream.start_time == AV_NOPTS_VALUE ? 0 : stream.start_time;
  if (stamp == AV_NOPTS_VALUE || stamp < start) return std::nullopt;
  return av_rescale_q(stamp - start, stream.time_base, {1, 1000000000});
}

int VideoReader::damaged_packets() const {
  return state_->damaged;
}

}  // namespace npu
