// NVIDIA's driver, which is opened when it is first needed, so that nothing links to it.
#pragma once

#include <cuda.h>

#include "runtime/support/error.h"

namespace npu::cuda {

class OutOfMemory : public Error {
 public:
  using Error::Error;
};

/// Looks up a function. Throws where the driver is missing or too old, or lacks the function.
void* find_in_driver(const char* name);

/// Throws what the result stands for, unless that is success.
void check(CUresult result, const char* call);

template <typename Function>
struct Call;

/// A function of the driver, which throws where it fails.
template <typename... Parameters>
struct Call<CUresult(Parameters...)> {
  explicit Call(const char* symbol)
      : name(symbol),
        unchecked(reinterpret_cast<CUresult (*)(Parameters...)>(find_in_driver(symbol))) {}

  void operator()(Parameters... parameters) const { check(unchecked(parameters...), name); }

  const char* name;
  CUresult (*unchecked)(Parameters...);
};

// cuda.h maps a name to a versioned symbol by a macro, which must be expanded before it is quoted.
#define NPU_QUOTE(symbol) #symbol
// NOLINTBEGIN(bugprone-macro-parentheses): it declares a member
#define NPU_CALL(member, symbol)  \
  Call<decltype(symbol)> member { \
    NPU_QUOTE(symbol)             \
  }
// NOLINTEND(bugprone-macro-parentheses)

struct Driver {
  NPU_CALL(start, cuInit);
  NPU_CALL(get_device, cuDeviceGet);
  NPU_CALL(get_name, cuDeviceGetName);
  NPU_CALL(get_attribute, cuDeviceGetAttribute);
  NPU_CALL(retain_context, cuDevicePrimaryCtxRetain);
  NPU_CALL(release_context, cuDevicePrimaryCtxRelease);
  NPU_CALL(push_context, cuCtxPushCurrent);
  NPU_CALL(pop_context, cuCtxPopCurrent);
  NPU_CALL(load_module, cuModuleLoadData);
  NPU_CALL(unload_module, cuModuleUnload);
  NPU_CALL(get_function, cuModuleGetFunction);
  NPU_CALL(allocate, cuMemAlloc);
  NPU_CALL(free, cuMemFree);
  NPU_CALL(allocate_pinned, cuMemHostAlloc);
  NPU_CALL(free_pinned, cuMemFreeHost);
  NPU_CALL(map_pinned, cuMemHostGetDevicePointer);
  NPU_CALL(copy_up, cuMemcpyHtoDAsync);
  NPU_CALL(copy_down, cuMemcpyDtoHAsync);
  NPU_CALL(create_stream, cuStreamCreate);
  NPU_CALL(destroy_stream, cuStreamDestroy);
  NPU_CALL(synchronize_stream, cuStreamSynchronize);
  NPU_CALL(await_event, cuStreamWaitEvent);
  NPU_CALL(create_event, cuEventCreate);
  NPU_CALL(destroy_event, cuEventDestroy);
  NPU_CALL(record_event, cuEventRecord);
  NPU_CALL(synchronize_event, cuEventSynchronize);
  NPU_CALL(time_events, cuEventElapsedTime);
  NPU_CALL(launch_kernel, cuLaunchKernel);
  NPU_CALL(create_graph, cuGraphCreate);
  NPU_CALL(destroy_graph, cuGraphDestroy);
  NPU_CALL(add_kernel_node, cuGraphAddKernelNode);
  NPU_CALL(instantiate_graph, cuGraphInstantiateWithFlags);
  NPU_CALL(destroy_instance, cuGraphExecDestroy);
  NPU_CALL(launch_graph, cuGraphLaunch);
};

#undef NPU_CALL
#undef NPU_QUOTE

const Driver& driver();

/// The newest CUDA that the driver serves, as "13.0".
std::string driver_version();

}  // namespace npu::cuda
