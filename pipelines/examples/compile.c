/* Compiles a model, and calibrates it on RGB frames from standard input:
 * compile MODEL.onnx OUTPUT.npu WIDTH HEIGHT */
#include <gst-npu-compiler.h>
#include <stdio.h>
#include <stdlib.h>

enum { kMostFrames = 128 };

static int show(const NpuEvent* event, void* log) {
  if (event->kind == NPU_PROGRESS)
    fprintf(log, "%s: %d/%d\n", event->text, event->done, event->total);
  if (event->kind == NPU_WARNING || event->kind == NPU_NOTE) fprintf(log, "%s\n", event->text);
  return 0; /* Anything else cancels. */
}

int main(int count, char** words) {
  if (count != 5) return 2;
  const int width = (int)strtol(words[3], NULL, 10);
  const int height = (int)strtol(words[4], NULL, 10);
  const size_t size = (size_t)3 * width * height;
  char* pixels = calloc(kMostFrames, size);
  if (pixels == NULL) return 1;
  NpuFrame frames[kMostFrames];
  const size_t frame_count = fread(pixels, size, kMostFrames, stdin);
  for (size_t i = 0; i < frame_count; ++i)
    frames[i] = (NpuFrame){
        .format = NPU_RGB, .width = width, .height = height, .planes = {pixels + i * size}};

  const char* options[] = {"--output", words[2], NULL};
  const NpuCompileRequest request = {.model = words[1],
                                     .options = options,
                                     .frames = frames,
                                     .frame_count = frame_count,
                                     .observer = show,
                                     .user_data = stderr};
  const NpuCompilation* result = npu_compile(&request);
  const int status = result == NULL ? NPU_COMPILE_FAILED : result->status;
  if (status != NPU_COMPILED)
    fprintf(stderr, "error: %s\n", result ? result->error : "out of memory");
  npu_free_compilation(result);
  free(pixels);
  return status;
}
