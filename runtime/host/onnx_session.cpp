#include "runtime/host/onnx_session.h"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/format/wire.h"
#include "runtime/host/library.h"

namespace npu {
namespace {

using ort::check;
using ort::create;
using ort::Owned;

const OrtApi& api() {
  return *ort::library().api;
}

OrtAllocator* allocator() {
  OrtAllocator* result = nullptr;
  check(api().GetAllocatorWithDefaultOptions(&result));
  return result;
}

template <typename Count, typename Name>
std::vector<std::string> list_names(const OrtSession* session, Count get_count, Name get_name) {
  std::size_t count = 0;
  check(get_count(session, &count));
  std::vector<std::string> names;
  for (std::size_t i = 0; i < count; ++i) {
    char* name = nullptr;
    check(get_name(session, i, allocator(), &name));
    names.emplace_back(name);
    check(api().AllocatorFree(allocator(), name));
  }
  return names;
}

std::vector<const char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers(texts.size());
  std::ranges::transform(texts, pointers.begin(), &std::string::c_str);
  return pointers;
}

std::optional<Port> describe(const std::string& name, const OrtTensorTypeAndShapeInfo* info) {
  ONNXTensorElementDataType type = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
  std::size_t rank = 0;
  check(api().GetTensorElementType(info, &type));
  check(api().GetDimensionsCount(info, &rank));
  if (!is_element_type(type)) return std::nullopt;
  Port port{name, static_cast<ElementType>(type), Shape(rank)};
  check(api().GetDimensions(info, port.shape.data(), rank));
  return port;
}

/// Numbers are not copied, so the array must outlive the value.
Owned<OrtValue> to_value(const Array& array) {
  const auto type = static_cast<ONNXTensorElementDataType>(array.type);
  if (array.bytes.empty()) {
    auto value = create(api().ReleaseValue, api().CreateTensorAsOrtValue, allocator(),
                        array.shape.data(), array.shape.size(), type);
    if (array.type == ElementType::kString) {
      check(api().FillStringTensor(value.get(), pointers_to(array.strings).data(),
                                   array.strings.size()));
    }
    return value;
  }
  return create(api().ReleaseValue, api().CreateTensorWithDataAsOrtValue,
                allocator()->Info(allocator()), const_cast<std::uint8_t*>(array.bytes.data()),
                array.bytes.size(), array.shape.data(), array.shape.size(), type);
}

std::optional<Array> to_array(const std::string& name, OrtValue* value,
                              const OnnxSession::Inspector& inspect) {
  const auto info = create(api().ReleaseTensorTypeAndShapeInfo, api().GetTensorTypeAndShape, value);
  const std::optional<Port> port = describe(name, info.get());
  if (!port) throw OnnxRuntimeError(fmt::format("\"{}\" is of a type that we cannot hold", name));
  void* data = nullptr;
  if (port->type != ElementType::kString) {
    check(api().GetTensorMutableData(value, &data));
    if (inspect &&
        !inspect(name, {port->type, port->shape, static_cast<const std::uint8_t*>(data)}))
      return std::nullopt;
  }
  Array array(port->type, port->shape);
  for (std::size_t i = 0; i < array.strings.size(); ++i) {
    std::size_t length = 0;
    check(api().GetStringTensorElementLength(value, i, &length));
    array.strings[i].resize(length);
    check(api().GetStringTensorElement(value, length, i, array.strings[i].data()));
  }
  std::copy_n(static_cast<const std::uint8_t*>(data), array.bytes.size(), array.bytes.begin());
  return array;
}

Owned<OrtSession> open_session(std::string_view onnx, int threads, bool optimize) {
  if (const auto reference = find_outside_reference(onnx))
    throw OnnxRuntimeError(fmt::format("it {}, which is not allowed", *reference));
  const auto options = create(api().ReleaseSessionOptions, api().CreateSessionOptions);
  // It would also take the bytes in a format of its own, which has not been looked through.
  check(api().AddSessionConfigEntry(options.get(), "session.load_model_format", "ONNX"));
  check(api().SetIntraOpNumThreads(options.get(), threads));
  check(api().SetSessionGraphOptimizationLevel(options.get(),
                                               optimize ? ORT_ENABLE_ALL : ORT_DISABLE_ALL));
  // Its threads would spin on the cores that the device's threads need next.
  check(api().AddSessionConfigEntry(options.get(), "session.force_spinning_stop", "1"));
  // Its fused 8-bit kernels saturate on processors without VNNI.
  check(api().AddSessionConfigEntry(options.get(), "session.disable_quant_qdq", "1"));
  // Its planned blocks would keep every tensor's memory, where a run otherwise frees as it goes.
  check(api().DisableMemPattern(options.get()));
  return create(api().ReleaseSession, api().CreateSessionFromArray, ort::library().environment,
                onnx.data(), onnx.size(), options.get());
}

}  // namespace

struct OnnxSession::Handle {
  Owned<OrtSession> session;
};

std::string onnx_runtime_version() {
  return ort::library().version;
}

OnnxSession::OnnxSession(std::string_view onnx, int threads, bool optimize)
    : handle_(new Handle{open_session(onnx, threads, optimize)}),
      inputs_(list_names(handle_->session.get(), api().SessionGetInputCount,
                         api().SessionGetInputName)),
      outputs_(list_names(handle_->session.get(), api().SessionGetOutputCount,
                          api().SessionGetOutputName)) {}

OnnxSession::~OnnxSession() = default;

std::optional<Port> OnnxSession::describe_output(std::size_t index) const {
  const auto info =
      create(api().ReleaseTypeInfo, api().SessionGetOutputTypeInfo, handle_->session.get(), index);
  const OrtTensorTypeAndShapeInfo* tensor = nullptr;
  check(api().CastTypeInfoToTensorInfo(info.get(), &tensor));
  return tensor == nullptr ? std::nullopt : describe(outputs_[index], tensor);
}

NamedArrays OnnxSession::run(const NamedArrays& values, const std::stop_token& stop,
                             const Inspector& inspect) const {
  std::vector<Owned<OrtValue>> owned;
  std::vector<const OrtValue*> inputs;
  for (const std::string& name : inputs_) {
    const auto found = values.find(name);
    if (found == values.end()) throw OnnxRuntimeError(fmt::format("\"{}\" is missing", name));
    inputs.push_back(owned.emplace_back(to_value(found->second)).get());
  }
  std::vector<OrtValue*> outputs(outputs_.size());
  const auto options = create(api().ReleaseRunOptions, api().CreateRunOptions);
  const std::stop_callback terminate(stop,
                                     [&] { check(api().RunOptionsSetTerminate(options.get())); });
  check(api().Run(handle_->session.get(), options.get(), pointers_to(inputs_).data(), inputs.data(),
                  inputs.size(), pointers_to(outputs_).data(), outputs.size(), outputs.data()));
  owned.clear();
  for (OrtValue* output : outputs) owned.emplace_back(output, api().ReleaseValue);
  NamedArrays arrays;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (std::optional<Array> array = to_array(outputs_[i], owned[i].get(), inspect))
      arrays[outputs_[i]] = std::move(*array);
    owned[i].reset();
  }
  return arrays;
}

}  // namespace npu
