// Stands in for the parts that a camera's build lacks, each with an error that says how to get it.
#include "cli/command_line.h"
#include "media/draw.h"
#include "media/numpy.h"
#include "media/video.h"

namespace npu {
namespace {

[[noreturn]] void refuse(std::string_view task, std::string_view remedy) {
  throw Error(fmt::format("this npu is a camera's build, which cannot {}", task),
              fmt::format("Install the package gst-npu-compiler, or build with {}.", remedy));
}

}  // namespace

bool cli::has_compiler() {
  return false;
}

Model cli::plan_source(const std::filesystem::path& /*path*/, Console& /*console*/) {
  refuse("read ONNX models", "-Dcompiler=enabled");
}

void cli::add_compiler_commands(CommandLine& line) {
  for (const char* name : {"compile", "parse", "quantize", "eval", "compare"}) {
    const auto command = [name](const RunArguments& /*arguments*/,
                                Console& /*console*/) -> ExitStatus {
      refuse(fmt::format("{} models", name), "-Dcompiler=enabled");
    };
    line.add(name, "Needs the compiler, which this build lacks", command).allow_extras();
  }
}

#ifdef NPU_LACKS_PICTURES
Image read_image(const std::filesystem::path& /*path*/,
                 const std::optional<Preprocessing>& /*steps*/) {
  refuse("read pictures", "libopencv-imgcodecs-dev");
}
std::string encode_jpeg(const Image& /*image*/) {
  refuse("write pictures", "libopencv-imgcodecs-dev");
}
void silence_picture_library() {}
#endif

#ifdef NPU_LACKS_VIDEO
std::unique_ptr<VideoReader> open_video(const std::filesystem::path& /*path*/) {
  refuse("read videos", "libavformat-dev and libswscale-dev");
}
void silence_video_library() {}
#endif

#ifdef NPU_LACKS_ARCHIVES
std::map<std::string, ArrayReader> open_archive(const std::filesystem::path& /*path*/) {
  refuse("read .npz files", "libzip-dev");
}
void write_npz(const std::filesystem::path& /*path*/, const NamedArrays& /*arrays*/) {
  refuse("write .npz files", "libzip-dev");
}
#endif

#ifdef NPU_LACKS_SERVER
cli::ExitStatus cli::serve_command(const RunArguments& /*arguments*/, Console& /*console*/) {
  refuse("serve", "cppzmq-dev");
}
#endif

#ifdef NPU_LACKS_DRAWING
DrawAnnotations make_drawing() {
  refuse("draw", "libpango1.0-dev");
}
#endif

}  // namespace npu
