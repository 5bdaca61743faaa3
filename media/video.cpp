#include "media/video.h"

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>
}

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <span>

#include "media/packet_survey.h"
#include "runtime/preprocess/fit.h"
#include "runtime/preprocess/orientation.h"
#include "runtime/support/error.h"
#include "runtime/support/text.h"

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

Orientation read_orientation(const AVStream& stream, const AVFrame& frame) {
#if LIBAVFORMAT_VERSION_INT >= AV_VERSION_INT(60, 15, 100)
  const AVPacketSideData* side =
      av_packet_side_data_get(stream.codecpar->coded_side_data, stream.codecpar->nb_coded_side_data,
                              AV_PKT_DATA_DISPLAYMATRIX);
  const std::uint8_t* bytes = side == nullptr ? nullptr : side->data;
#else
  const std::uint8_t* bytes = av_stream_get_side_data(&stream, AV_PKT_DATA_DISPLAYMATRIX, nullptr);
#endif
  if (const AVFrameSideData* own = av_frame_get_side_data(&frame, AV_FRAME_DATA_DISPLAYMATRIX))
    bytes = own->data;
  if (bytes == nullptr) return {};
  // A stored (x, y) is shown at (x × [0] + y × [3], x × [1] + y × [4]).
  const auto* matrix = reinterpret_cast<const std::int32_t*>(bytes);
  if (std::abs(1.0 * matrix[1]) > std::abs(1.0 * matrix[0]))
    return {true, matrix[3] < 0, matrix[1] < 0};
  return {false, matrix[0] < 0, matrix[4] < 0};
}

/// Whether each sample is a byte, or a little-endian word, of its own.
bool has_whole_samples(const AVPixFmtDescriptor& format) {
  constexpr std::uint64_t kOtherLayouts = AV_PIX_FMT_FLAG_BE | AV_PIX_FMT_FLAG_PAL |
                                          AV_PIX_FMT_FLAG_BITSTREAM | AV_PIX_FMT_FLAG_BAYER |
                                          AV_PIX_FMT_FLAG_FLOAT;
  const AVComponentDescriptor& first = format.comp[0];
  return (format.flags & kOtherLayouts) == 0 && first.depth >= 8 && first.depth <= 16 &&
         std::all_of(format.comp, format.comp + format.nb_components, [&](const auto& each) {
           return each.depth == first.depth && each.shift == first.shift;
         });
}

/// YUV keeps its colours, so that we still convert them ourselves, and grey keeps its bits.
AVPixelFormat choose_plain_format(const AVPixFmtDescriptor& format) {
  if ((format.flags & (AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL)) != 0)
    return format.comp[0].depth > 8 ? AV_PIX_FMT_GBRP16LE : AV_PIX_FMT_GBRP;
  if (format.nb_components >= 3) return AV_PIX_FMT_YUV444P;
  return format.comp[0].depth > 8 ? AV_PIX_FMT_GRAY16LE : AV_PIX_FMT_GRAY8;
}

Frame view_planes(const AVFrame& planes, const Colorimetry& colors) {
  const AVPixFmtDescriptor& format =
      *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(planes.format));
  Frame frame{format.nb_components < 3                    ? ColorModel::kGray
              : (format.flags & AV_PIX_FMT_FLAG_RGB) != 0 ? ColorModel::kRgb
                                                          : ColorModel::kYuv,
              {},
              {0, 0, planes.width, planes.height},
              colors,
              format.comp[0].depth > 8};
  for (int i = 0; i < frame.count_components(); ++i) {
    const AVComponentDescriptor& place = format.comp[i];
    frame.components[i] = {planes.data[place.plane] + place.offset + (frame.has_16_bits ? 1 : 0),
                           place.step,
                           planes.linesize[place.plane],
                           i == 0 ? 0 : format.log2_chroma_w,
                           i == 0 ? 0 : format.log2_chroma_h,
                           frame.has_16_bits ? 16 - place.depth - place.shift : 0};
  }
  return frame;
}

/// Frees an object of FFmpeg's with the function that takes its pointer's address.
template <typename T, void (*kFree)(T**)>
struct Free {
  void operator()(T* object) const { kFree(&object); }
};
template <typename T, void (*kFree)(T**)>
using Owned = std::unique_ptr<T, Free<T, kFree>>;

class FfmpegReader final : public VideoReader {
 public:
  /// `name` stands for the `url` in errors.
  FfmpegReader(const std::string& url, const std::string& name, const char* protocols);

  bool advance() override;
  [[nodiscard]] Frame frame() override;
  [[nodiscard]] std::optional<std::uint64_t> time() const override;
  [[nodiscard]] std::string describe_damage() const override;

 private:
  bool decode_next();
  bool is_behind();

  Owned<AVFormatContext, avformat_close_input> file_;
  AVStream* stream_ = nullptr;
  Owned<AVCodecContext, avcodec_free_context> decoder_;
  Owned<AVPacket, av_packet_free> packet_{av_packet_alloc()};
  Owned<AVFrame, av_frame_free> frame_{av_frame_alloc()};
  std::unique_ptr<SwsContext, decltype(&sws_freeContext)> converter_{nullptr, sws_freeContext};
  Owned<AVFrame, av_frame_free> converted_{av_frame_alloc()};
  PacketSurvey packets_;
  bool has_frames_ = false;
  int damaged_ = 0;  ///< Packets and frames. A recording may start with some that lack a key frame.
  bool is_remote_;
  /// The least seconds by which the clock has been ahead of a frame's time.
  double least_delay_ = HUGE_VAL;
};

FfmpegReader::FfmpegReader(const std::string& url, const std::string& name, const char* protocols)
    : is_remote_(!url.starts_with("file:")) {
  const auto check = [&](int status) {
    if (status >= 0) return status;
    std::array<char, AV_ERROR_MAX_STRING_SIZE> reason{};
    av_strerror(status, reason.data(), reason.size());
    throw Error(fmt::format("cannot read \"{}\" as a video: {}", name, reason.data()),
                is_remote_
                    ? "Check the address, and that the camera is on. It may be RTSP, RTMP or HTTP."
                    : "Give a picture, a video, a .npy or .npz file, or a folder of them.");
  };
  AVDictionary* options = nullptr;
  av_dict_set(&options, "protocol_whitelist", protocols, 0);
  if (is_remote_) {
    // Microseconds. To RTMP, "timeout" would mean that it is to listen.
    av_dict_set(&options, url.starts_with("rtsp") ? "timeout" : "rw_timeout", "5000000", 0);
    av_dict_set(&options, "rtsp_transport", "tcp", 0);
    av_dict_set(&options, "tls_verify", "1", 0);
  }
  AVFormatContext* opened = nullptr;
  const int status = avformat_open_input(&opened, url.c_str(), nullptr, &options);
  file_.reset(opened);
  av_dict_free(&options);
  check(status);
  for (const AVStream* stream : std::span(file_->streams, file_->nb_streams)) {
    if (const AVCodecParameters& stated = *stream->codecpar; stated.width > 0 && stated.height > 0)
      check_picture_size(stated.width, stated.height, fmt::format("the video \"{}\"", name));
  }
  check(avformat_find_stream_info(file_.get(), nullptr));
  const AVCodec* codec = nullptr;
  stream_ =
      file_
          ->streams[check(av_find_best_stream(file_.get(), AVMEDIA_TYPE_VIDEO, -1, -1, &codec, 0))];
  // FFmpeg would draw a text file as a terminal's picture.
  if (codec->id == AV_CODEC_ID_ANSI) check(AVERROR_INVALIDDATA);
  decoder_.reset(avcodec_alloc_context3(codec));
  check(avcodec_parameters_to_context(decoder_.get(), stream_->codecpar));
  check(avcodec_open2(decoder_.get(), codec, nullptr));
}

/// The delay that is taken for the least one creeps up, since a camera's clock may be slow.
bool FfmpegReader::is_behind() {
  constexpr double kMostSecondsBehind = 0.5;
  constexpr double kCreep = 1e-3;
  const std::optional<std::uint64_t> stamp = time();
  if (!std::string_view(file_->url).starts_with("rt") || file_->duration > 0 || !stamp)
    return false;
  const double delay =
      std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count() -
      1e-9 * static_cast<double>(*stamp);
  least_delay_ = std::min(least_delay_ + kCreep, delay);
  return delay > least_delay_ + kMostSecondsBehind;
}

bool FfmpegReader::advance() {
  // A frame that had to be waited for is the newest, however late the camera has sent it.
  constexpr std::chrono::milliseconds kWaiting{25};
  for (auto start = std::chrono::steady_clock::now(); decode_next();
       start = std::chrono::steady_clock::now()) {
    if (!is_behind() || std::chrono::steady_clock::now() - start > kWaiting) return true;
  }
  return false;
}

bool FfmpegReader::decode_next() {
  for (bool is_draining = false;;) {
    const int status = avcodec_receive_frame(decoder_.get(), frame_.get());
    if (status >= 0) {
      if (frame_->decode_error_flags != 0) ++damaged_;
      return has_frames_ = true;
    }
    if (status == AVERROR_EOF || is_draining) return false;
    av_packet_unref(packet_.get());
    const int read = av_read_frame(file_.get(), packet_.get());
    is_draining = read < 0;
    bool is_damaged =
        is_draining ? read != AVERROR_EOF : (packet_->flags & AV_PKT_FLAG_CORRUPT) != 0;
    if (!is_draining) {
      const AVStream* stream = file_->streams[packet_->stream_index];
      packets_.count(*packet_, *stream, stream == stream_);
      if (stream != stream_) continue;
    }
    is_damaged |= avcodec_send_packet(decoder_.get(), is_draining ? nullptr : packet_.get()) < 0;
    if (is_damaged && has_frames_) ++damaged_;
  }
}

Frame FfmpegReader::frame() {
  AVFrame& decoded = *frame_;
  const auto pixel_format = static_cast<AVPixelFormat>(decoded.format);
  const AVPixFmtDescriptor& format = *av_pix_fmt_desc_get(pixel_format);
  if (!has_whole_samples(format)) {
    AVFrame& plain = *converted_;
    av_frame_unref(&plain);
    const AVPixelFormat plain_format = choose_plain_format(format);
    plain.format = plain_format;
    plain.width = decoded.width;
    plain.height = decoded.height;
    converter_.reset(sws_getCachedContext(converter_.release(), decoded.width, decoded.height,
                                          pixel_format, decoded.width, decoded.height, plain_format,
                                          SWS_BILINEAR | SWS_BITEXACT, nullptr, nullptr, nullptr));
    if (!converter_ || av_frame_get_buffer(&plain, 0) < 0) {
      throw Error(fmt::format("cannot convert video of the format {}", format.name),
                  "Encode it as yuv420p.");
    }
    sws_scale(converter_.get(), decoded.data, decoded.linesize, 0, decoded.height, plain.data,
              plain.linesize);
  }
  const Display display(read_orientation(*stream_, decoded),
                        av_q2d(av_guess_sample_aspect_ratio(file_.get(), stream_, &decoded)));
  return display.upright(view_planes(has_whole_samples(format) ? decoded : *converted_,
                                     read_colorimetry(decoded, format)));
}

std::optional<std::uint64_t> FfmpegReader::time() const {
  const AVStream& stream = *stream_;
  const std::int64_t stamp = frame_->best_effort_timestamp;
  const std::int64_t start = stream.start_time == AV_NOPTS_VALUE ? 0 : stream.start_time;
  if (stamp == AV_NOPTS_VALUE || stamp < start) return std::nullopt;
  return av_rescale_q(stamp - start, stream.time_base, {1, 1000000000});
}

std::string FfmpegReader::describe_damage() const {
  if (packets_.is_cut_short(*file_, *stream_)) return "is cut short";
  return damaged_ > 0 ? "is cut short or damaged, and has lost frames or parts of them" : "";
}

}  // namespace

std::unique_ptr<VideoReader> open_video(const std::filesystem::path& path) {
  return std::make_unique<FfmpegReader>("file:" + path.string(), path.string(), "file");
}

std::unique_ptr<VideoReader> open_video_uri(const std::string& uri) {
  return std::make_unique<FfmpegReader>(uri, hide_password(uri),
                                        "rtsp,rtsps,rtp,rtmp,rtmps,http,https,tcp,udp,tls,crypto");
}

void silence_video_library() {
  av_log_set_level(AV_LOG_QUIET);
}

}  // namespace npu
