// What a C program gets: the header's structs, with all that they point to.
#pragma once

#include <deque>

#include "include/gst-npu.h"
#include "runtime/detections/annotation.h"
#include "runtime/format/model.h"

namespace npu::api {

class Description : public NpuDescription {
 public:
  /// The model must outlive this object.
  explicit Description(const Model& model);
  ~Description() = default;
  Description(const Description&) = delete;
  Description& operator=(const Description&) = delete;

 private:
  std::vector<NpuTensor> inputs_;
  std::vector<NpuTensor> outputs_;
  std::vector<const char*> labels_;
  std::string head_;
};

class Result : public NpuResult {
 public:
  Result() : NpuResult() {}
  ~Result() = default;
  Result(const Result&) = delete;
  Result& operator=(const Result&) = delete;

  void add_detection(const Annotation& annotation);
  void add_output(const std::string& name, Array array);

 private:
  struct Found {
    NpuDetection shown{};
    std::string label;
    std::vector<float> keypoints;
    Bitmap mask;
  };

  // A deque moves nothing as it grows.
  std::deque<Found> found_;
  std::deque<std::pair<std::string, Array>> arrays_;
  std::vector<const NpuDetection*> detections_;
  std::vector<NpuTensor> outputs_;
};

}  // namespace npu::api
