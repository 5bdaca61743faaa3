/* Prints the boxes of raw I420 frames that come on standard input.
 *
 *   cc detect.c -o detect $(pkg-config --cflags --libs gst-npu)
 *   rpicam-vid -t 0 --codec yuv420 --width 640 --height 480 -o - | ./detect model.npu 640 480
 */
#include <gst-npu.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char** words) {
  const int width = count == 4 ? atoi(words[2]) : 0;
  const int height = count == 4 ? atoi(words[3]) : 0;
  if (width < 2 || height < 2 || width % 2 != 0 || height % 2 != 0) {
    fprintf(stderr, "usage: detect MODEL.npu WIDTH HEIGHT, with even sizes\n");
    return 2;
  }
  NpuModel* model = npu_open(words[1], NULL, 0);
  if (model == NULL) {
    fprintf(stderr, "error: %s\n", npu_error());
    return 1;
  }

  const size_t luma = (size_t)width * (size_t)height;
  unsigned char* pixels = malloc(luma * 3 / 2);
  int status = pixels == NULL;
  for (int number = 0; status == 0 && fread(pixels, luma * 3 / 2, 1, stdin) == 1; ++number) {
    const NpuFrame frame = {.format = NPU_I420,
                            .width = width,
                            .height = height,
                            .planes = {pixels, pixels + luma, pixels + luma * 5 / 4}};
    const NpuResult* result = npu_run_frame(model, &frame, NPU_DETECTIONS, NULL);
    if (result == NULL) {
      fprintf(stderr, "error: %s\n", npu_error());
      status = 1;
      break;
    }
    for (size_t i = 0; i < result->detection_count; ++i) {
      const NpuDetection* box = result->detections[i];
      printf("frame %d: %s %.2f at %.0f %.0f, size %.0f %.0f\n", number, box->label, box->score,
             box->x, box->y, box->width, box->height);
    }
    npu_free_result(result);
  }
  free(pixels);
  npu_close(model);
  return status;
}
