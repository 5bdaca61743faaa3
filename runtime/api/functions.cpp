// The header's functions. No exception leaves them.
#include <dlfcn.h>

#include "runtime/api/arguments.h"
#include "runtime/api/guarded.h"
#include "runtime/api/open_model.h"
#include "runtime/format/binary.h"

namespace npu::api {
namespace {

EngineOptions read_options(const char* device, int threads) {
  if (threads < 0 || threads > kMaxThreads) {
    throw Error(fmt::format("{} threads were asked for", threads),
                fmt::format("Give 1 to {}, or 0 for one on each processor.", kMaxThreads));
  }
  return {device == nullptr ? "auto" : device, threads};
}

/// Uses the plugin that the program has loaded, so that this library needs no GStreamer.
const BufferReader& find_buffer_reader() {
  void* plugin = dlopen("libgstnpu.so", RTLD_LAZY | RTLD_NOLOAD);
  if (plugin == nullptr) {
    throw Error("this process has not loaded the npu plugin of GStreamer",
                "Give a buffer of a pipeline that has npuinfer and npunms.");
  }
  const auto* reader = static_cast<const BufferReader*>(dlsym(plugin, BufferReader::kSymbol));
  dlclose(plugin);  // GStreamer keeps it loaded.
  if (reader != nullptr && reader->detection_size >= sizeof(NpuDetection)) return *reader;
  throw Error("the npu plugin of GStreamer is older than this library",
              fmt::format("Install its version {}.", version()));
}

}  // namespace
}  // namespace npu::api

using npu::api::guarded;
using npu::api::require_given;

const char* npu_version() {
  return npu::version();
}

const char* npu_error() {
  return npu::api::last_error.c_str();
}

NpuModel* npu_open_onnx(const char* path, const void* bytes, size_t size,
                        const char* const* options, const char* device, int threads) {
  return guarded([&] {
    if (path == nullptr && size > 0) require_given(bytes, "the binary");
    return new NpuModel(
        path != nullptr ? npu::ModelFile::read(path)
                        : npu::ModelFile::in_memory(
                              "(in memory)",
                              std::string(std::string_view(static_cast<const char*>(bytes), size))),
        npu::api::read_words(options), npu::api::read_options(device, threads));
  });
}

NpuModel* npu_open(const char* path, const char* device, int threads) {
  return guarded([&] {
    require_given(path, "the path");
    return npu_open_onnx(path, nullptr, 0, nullptr, device, threads);
  });
}

NpuModel* npu_open_memory(const void* bytes, size_t size, const char* device, int threads) {
  return npu_open_onnx(nullptr, bytes, size, nullptr, device, threads);
}

const char* npu_stage(NpuModel* model) {
  return guarded([&] {
    require_given(model, "the model");
    return npu::stage_name(model->stage());
  });
}

const char* npu_take_warning(NpuModel* model) {
  static thread_local std::string warning;
  return guarded([&] {
    require_given(model, "the model");
    return (warning = npu::valid_utf8(model->take_warning())).c_str();
  });
}

int npu_wait(NpuModel* model, int milliseconds) {
  return model != nullptr && model->wait(std::chrono::milliseconds(milliseconds)) ? 1 : 0;
}

void npu_close(NpuModel* model) {
  delete model;
}

const NpuDescription* npu_describe(const NpuModel* model) {
  return guarded([&]() -> const NpuDescription* {
    require_given(model, "the model");
    return &model->description();
  });
}

const NpuResult* npu_run_frame(NpuModel* model, const NpuFrame* frame, int wanted,
                               const NpuThresholds* thresholds) {
  return guarded([&] {
    require_given(model, "the model");
    require_given(frame, "the frame");
    return model->run(npu::api::read_frame(*frame), {wanted, thresholds}).release();
  });
}

const NpuResult* npu_run_tensors(NpuModel* model, const NpuTensor* inputs, size_t count, int wanted,
                                 const NpuThresholds* thresholds) {
  return guarded([&] {
    require_given(model, "the model");
    if (count > 0) require_given(inputs, "the list of inputs");
    return model->run(std::span(inputs, count), {wanted, thresholds}).release();
  });
}

const NpuResult* npu_read_buffer(const void* buffer) {
  return guarded([&]() -> const NpuResult* {
    require_given(buffer, "the buffer");
    const npu::api::BufferReader& reader = npu::api::find_buffer_reader();
    const NpuResult* found = reader.read(buffer);
    if (found == nullptr) throw std::bad_alloc();
    std::shared_ptr<const NpuResult> owned(found, reader.release);
    auto result = std::make_unique<npu::api::Result>();
    result->show_detections_of(std::move(owned));
    return result.release();
  });
}

void npu_free_result(const NpuResult* result) {
  delete static_cast<const npu::api::Result*>(result);
}
