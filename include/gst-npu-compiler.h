/* The C interface of gst-npu's compiler. Build with `pkg-config --cflags --libs gst-npu-compiler`.
 *
 * Any thread may compile, and several may do so at once. The library changes no setting of the
 * process, and has ended all of its threads when it returns. */
#ifndef GST_NPU_COMPILER_H
#define GST_NPU_COMPILER_H

#include "gst-npu.h"

#ifdef __cplusplus
extern "C" {
#endif

enum NpuEventKind {
  NPU_PROGRESS = 1, /* The text names a stage, of which `done` of `total` steps are finished. */
  NPU_WARNING,
  NPU_NOTE,     /* A line that `npu compile` prints. */
  NPU_DETAIL,   /* A line that `npu compile --verbose` adds. */
  NPU_HEARTBEAT /* No event has come for 50 ms. It is only a chance to cancel. */
};

typedef struct NpuEvent {
  int kind;         /* An NpuEventKind. Ignore kinds that you do not know. */
  const char* text; /* In UTF-8. It lasts until the observer returns. */
  int done, total;
} NpuEvent;

/* Is called on the thread that compiles, which waits for it. Return 0 to go on, or else to cancel.
 */
typedef int (*NpuObserver)(const NpuEvent* event, void* user_data);

/* Start from all zeros. What it points to is read until npu_compile() returns. */
typedef struct NpuCompileRequest {
  const char* model;          /* The path of an ONNX file. */
  const char* const* options; /* Words of `npu compile`, as "--precision=int8", and then NULL. */
  const NpuFrame* frames;     /* Calibration samples: pictures of any size. */
  size_t frame_count;
  /* Calibration samples: what the ONNX model takes, each as one sample or as a stack of them along
   * a first axis. The first tensors of all names go together, then the second ones, and so on. */
  const NpuTensor* tensors;
  size_t tensor_count;
  NpuObserver observer;
  void* user_data;
} NpuCompileRequest;

enum NpuCompileStatus {
  NPU_COMPILED,
  NPU_COMPILE_FAILED,
  NPU_RUINED, /* The accuracy check has refused the model, and "--force" was not given. */
  NPU_CANCELLED
};

/* It may gain members at its end, so never allocate one yourself. */
typedef struct NpuCompilation {
  int status;         /* An NpuCompileStatus. */
  const char* error;  /* The cause, and on the last line the way out. NULL for NPU_COMPILED. */
  const void* binary; /* The .npu file, for npu_open_memory(). NULL unless NPU_COMPILED. */
  size_t size;
  const char* summary; /* With a binary, the JSON of `npu inspect --json`, with its "verdict". */
} NpuCompilation;

/* Also writes the binary to a file if the options have "--output". Returns NULL only when there is
 * no memory for a result. */
const NpuCompilation* npu_compile(const NpuCompileRequest* request);

/* NULL is allowed. */
void npu_free_compilation(const NpuCompilation* compilation);

#ifdef __cplusplus
}
#endif

#endif
