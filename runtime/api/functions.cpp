// The header's functions. No exception leaves them.
#include <dlfcn.h>

#include "runtime/api/arguments.h"
#include "runtime/api/open_model.h"
#include "runtime/format/binary.h"
#include "runtime/support/error.h"
#include "runtime/support/text.h"

namespace npu::api {
namespace {

thread_local std::string last_error;

/// Returns null where the work throws.
template <typename Work>
auto guarded(const Work& work) noexcept -> decltype(work()) {
  try {
    try {
      return work();
    } catch (const std::exception&) {
      const Error error = current_error();
      last_error = valid_utf8(fmt::format("{}\n{}", error.what(), error.advice()));
    }
  } catch (...) {
    last_error = "out of memory";  // Short enough to need none.
  }
  return nullptr;
}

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

template <typename Input>
const NpuResult* run_on(NpuModel& model, const Input& input, int wanted,
                        const NpuThresholds* thresholds) {
  const auto feed = [&](Stream& stream, Results& results) { stream.run(input, results); };
  return model.run(feed, wanted, read_thresholds(thresholds, model.model())).release();
}

}  // namespace
}  // namespace npu::api

using npu::api::guarded;
using npu::api::require_given;
using npu::api::run_on;

const char* npu_version() {
  return npu::version();
}

const char* npu_error() {
  return npu::api::last_error.c_str();
}

NpuModel* npu_open(const char* path, const char* device, int threads) {
  return guarded([&] {
    require_given(path, "the path");
    return new NpuModel(npu::load_binary(path), npu::api::read_options(device, threads));
  });
}

NpuModel* npu_open_memory(const void* bytes, size_t size, const char* device, int threads) {
  return guarded([&] {
    if (size > 0) require_given(bytes, "the binary");
    const std::string_view binary(static_cast<const char*>(bytes), size);
    return new NpuModel(
        std::make_shared<const npu::Model>(npu::parse_binary(binary, "(in memory)")),
        npu::api::read_options(device, threads));
  });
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
    return run_on(*model, npu::api::read_frame(*frame), wanted, thresholds);
  });
}

const NpuResult* npu_run_tensors(NpuModel* model, const NpuTensor* inputs, size_t count, int wanted,
                                 const NpuThresholds* thresholds) {
  return guarded([&] {
    require_given(model, "the model");
    if (count > 0) require_given(inputs, "the list of inputs");
    return run_on(*model, npu::api::read_tensors({inputs, count}, model->model()), wanted,
                  thresholds);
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
