/* The C interface of gst-npu's runtime. Build with `pkg-config --cflags --libs gst-npu`.
 *
 * Errors:    a function that fails returns NULL, and npu_error() then says why.
 * Ownership: what you pass is read during the call, and never kept. What you get is yours until you
 *            give it to npu_close() or npu_free_result(), with all that it points to.
 * Threads:   any thread may call any function. Runs on one model take turns. Do not close a model
 *            while another thread uses it, and do not use it in a process forked after it opened.
 * Growth:    NpuDescription, NpuDetection, NpuVideoEvent and NpuResult may gain members at their
 * ends, so never allocate one yourself. The other structs stay as they are.
 */
#ifndef GST_NPU_H
#define GST_NPU_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* As "0.1.0". */
const char* npu_version(void);

/* This thread's last failure, in UTF-8: the cause, and on the last line the way out. It lasts until
 * the thread's next failure. */
const char* npu_error(void);

/* Models */

typedef struct NpuModel NpuModel;

/* Checks a whole .npu file, and makes it ready to run. `device` is "cpu", "sim", "cuda", or NULL
 * for the best that is verified. 0 `threads` is one for each processor. */
NpuModel* npu_open(const char* path, const char* device, int threads);
NpuModel* npu_open_memory(const void* bytes, size_t size, const char* device, int threads);

/* Those two also take an ONNX model, where the compiler's library is installed. It answers in float
 * at first, is compiled in the background on the frames that it is given, and then changes to
 * integers. This one adds options: words of `npu compile`, as "--std=255", and then NULL. The model
 * is the file at `path` or, where that is NULL, the bytes. */
NpuModel* npu_open_onnx(const char* path, const void* bytes, size_t size,
                        const char* const* options, const char* device, int threads);

/* "integer" or "float". An ONNX model may also be "searching", "gathering" or "compiling". */
const char* npu_stage(NpuModel* model);

/* The oldest warning that has not been taken, or "". It lasts until this thread's next call. */
const char* npu_take_warning(NpuModel* model);

/* Waits for a compilation that is under way, so that its binary is cached. Returns 1 if that is
 * still under way after so many milliseconds, and else 0. */
int npu_wait(NpuModel* model, int milliseconds);

/* NULL is allowed. Results outlive their model. */
void npu_close(NpuModel* model);

/* Numbered as in ONNX. Tensors of strings are described, but can be neither given nor asked for. */
enum NpuType {
  NPU_FLOAT32 = 1,
  NPU_UINT8,
  NPU_INT8,
  NPU_UINT16,
  NPU_INT16,
  NPU_INT32,
  NPU_INT64,
  NPU_STRING,
  NPU_BOOL,
  NPU_FLOAT16,
  NPU_FLOAT64,
  NPU_UINT32,
  NPU_UINT64
};

typedef struct NpuTensor {
  const char* name; /* As in the ONNX model. The only input of a model may have NULL. */
  int type;         /* An NpuType. */
  size_t rank;
  const int64_t* shape; /* In a description, -1 is a size that depends on the data. */
  const void* data;     /* Row-major, and aligned as its type is. NULL in a description. */
} NpuTensor;

typedef struct NpuThresholds {
  float score; /* A box must score above this. */
  float iou;   /* A box is dropped if it overlaps a better one of its class by more. */
  int max_detections;
} NpuThresholds;

typedef struct NpuDescription {
  size_t input_count;
  const NpuTensor* inputs;
  size_t output_count;
  const NpuTensor* outputs;
  size_t label_count;
  const char* const* labels; /* By class. */
  const char* head;          /* As "YOLOv8". NULL where the model gives no detections. */
  int width;                 /* What frames are resized to. 0 where the model takes none. */
  int height;
  NpuThresholds thresholds; /* Those that the binary suggests. */
} NpuDescription;

/* It belongs to the model. Ask again once the stage is no longer "searching". */
const NpuDescription* npu_describe(const NpuModel* model);

/* Frames */

/* Named as in GStreamer. The letters of an RGB format are its bytes in memory. */
enum NpuFormat {
  NPU_RGB = 1,
  NPU_BGR,
  NPU_RGBX,
  NPU_BGRX,
  NPU_XRGB,
  NPU_XBGR,
  NPU_GRAY8,
  NPU_GRAY16_LE,
  NPU_YUY2,
  NPU_UYVY,
  NPU_NV12, /* Two planes. */
  NPU_NV21,
  NPU_I420, /* Three planes: Y, U and V. */
  NPU_Y42B,
  NPU_Y444
};

/* Of YUV, in the limited range unless it says FULL. A JPEG has NPU_BT601_FULL. */
enum NpuColorimetry {
  NPU_BY_SIZE, /* BT.709 above 576 rows and BT.601 up to there, as GStreamer assumes. */
  NPU_BT601,
  NPU_BT601_FULL,
  NPU_BT709,
  NPU_BT709_FULL,
  NPU_BT2020,
  NPU_BT2020_FULL
};

/* A picture of any size. It is converted and resized as the binary says. */
typedef struct NpuFrame {
  int format; /* An NpuFormat. */
  int width;
  int height;
  int colorimetry; /* An NpuColorimetry. */
  const void* planes[3];
  ptrdiff_t strides[3]; /* Bytes from a row to the next. 0 is rows without padding. */
} NpuFrame;

/* Running */

/* What a second model says of a box. */
typedef struct NpuAttribute {
  const char* label;
  int class_id;
  float score;
} NpuAttribute;

/* In the pixels of the frame, and clipped to it. After tensors, in those of the model's input. */
typedef struct NpuDetection {
  const char* label;
  int class_id;
  float score;
  float x, y, width, height;
  size_t keypoint_count;
  const float* keypoints; /* x, y and score for each. */
  int mask_x, mask_y, mask_width, mask_height;
  const uint8_t* mask; /* That rectangle row by row, with 1 on the object. NULL without a mask. */
  size_t corner_count;
  const float* polygon; /* x and y for each corner of an oriented box. They are not clipped. */
  size_t embedding_size;
  const float* embedding;
  const char* text; /* In UTF-8. NULL where none was read. */
  float text_score;
  /* Only a buffer's detections have the rest. An id or a track that is not known is -1. */
  int id, parent_id, track;
  size_t attribute_count;
  const NpuAttribute* attributes;
  size_t zone_count;
  const char* const* zones; /* The names of those of npuevents that it is in. */
} NpuDetection;

/* What npuevents has seen happen. A member that the type lacks is NULL or -1. */
typedef struct NpuVideoEvent {
  const char* type; /* "appear", "disappear", "enter", "leave", "dwell" or "cross". */
  const char* name; /* Of the line or the zone. */
  int track;
  const char* label;
  const char* direction; /* "left" or "right". */
  double seconds;
} NpuVideoEvent;

typedef struct NpuResult {
  size_t detection_count;
  const NpuDetection* const* detections; /* The best first. */
  size_t output_count;
  const NpuTensor* outputs; /* The ONNX model's own, in its order. */
  size_t event_count;
  const NpuVideoEvent* const* events; /* Only a buffer has any. */
} NpuResult;

/* What a run gives. Join them with |. Detections alone are the fastest. An object gets its best
 * class only, unless NPU_MULTI_LABEL asks for a detection of each class that passes. */
enum NpuWanted { NPU_DETECTIONS = 1, NPU_OUTPUTS = 2, NPU_MULTI_LABEL = 4 };

/* NULL `thresholds` are the binary's. */
const NpuResult* npu_run_frame(NpuModel* model, const NpuFrame* frame, int wanted,
                               const NpuThresholds* thresholds);

/* Takes what the ONNX model takes, in any order. Floats and integers may be of any width. */
const NpuResult* npu_run_tensors(NpuModel* model, const NpuTensor* inputs, size_t count, int wanted,
                                 const NpuThresholds* thresholds);

/* The detections and events on a GstBuffer that has passed npunms, in the stored pixels of its
 * picture. The program must have made one of the elements, whose plugin does the reading. */
const NpuResult* npu_read_buffer(const void* buffer);

/* NULL is allowed. */
void npu_free_result(const NpuResult* result);

#ifdef __cplusplus
}
#endif

#endif
