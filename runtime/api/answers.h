// What a C program gets: the header's structs, with all that they point to.
#pragma once

#include <deque>
#include <memory>

#include "include/gst-npu.h"
#include "runtime/detections/annotation.h"
#include "runtime/detections/event.h"
#include "runtime/format/model.h"

namespace npu::api {

class Description : public NpuDescription {
 public:
  explicit Description(std::shared_ptr<const Model> described);
  ~Description() = default;
  Description(const Description&) = delete;
  Description& operator=(const Description&) = delete;

 private:
  std::shared_ptr<const Model> model_;
  std::vector<NpuTensor> inputs_;
  std::vector<NpuTensor> outputs_;
  std::vector<const char*> labels_;
};

class Result : public NpuResult {
 public:
  Result() : NpuResult() {}
  ~Result() = default;
  Result(const Result&) = delete;
  Result& operator=(const Result&) = delete;

  void add_detection(const Annotation& annotation);
  void add_event(const VideoEvent& event);
  void add_output(const std::string& name, Array array);
  /// Shows the detections and events of another result in place of its own, and keeps that one
  /// alive.
  void show_detections_of(std::shared_ptr<const NpuResult> other);

 private:
  struct Found {
    NpuDetection shown{};
    Annotation annotation;
    std::vector<float> keypoints;
    std::vector<float> polygon;
    std::vector<NpuAttribute> attributes;
    std::vector<const char*> zones;
    Bitmap mask;
  };

  // A deque moves nothing as it grows.
  std::deque<Found> found_;
  std::deque<std::pair<std::string, Array>> arrays_;
  std::vector<const NpuDetection*> detections_;
  std::deque<std::pair<VideoEvent, NpuVideoEvent>> happened_;
  std::vector<const NpuVideoEvent*> events_;
  std::vector<NpuTensor> outputs_;
  std::shared_ptr<const NpuResult> other_;
};

/// How the C library gets a buffer's detections from the plugin, which may be of another version.
/// Only C types pass between them.
struct BufferReader {
  static constexpr const char* kSymbol = "gst_npu_buffer_reader";

  std::size_t detection_size;  ///< Of the plugin's NpuDetection.
  /// Gives null where memory runs out.
  const NpuResult* (*read)(const void* buffer);
  void (*release)(const NpuResult* result);
};

}  // namespace npu::api
