#include <iostream>

#include "cli/command_line.h"
#include "media/image.h"
#include "media/video.h"

int main(int count, char** words) try {
  // The libraries' failures come back as errors of ours. ONNX Runtime and OpenCV also print to
  // std::cerr, which nothing of ours uses: Debian 13's ONNX Runtime does so in hundreds of lines.
  npu::silence_picture_library();
  npu::silence_video_library();
  std::cerr.setstate(std::ios::failbit);
  return npu::cli::CommandLine().run(count, words);
} catch (...) {
  return npu::cli::kFailed;
}
