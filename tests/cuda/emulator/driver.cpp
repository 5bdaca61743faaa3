// The functions of CUDA's driver that the cuda device calls. Their declarations are NVIDIA's own.

#include <cuda.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <map>
#include <mutex>

#include "tests/cuda/emulator/emulator.h"
#include "tests/cuda/emulator/interpreter.h"
#include "tests/cuda/emulator/queue.h"

namespace npu::emulator {
namespace {

using Access = GlobalMemory::Access;

struct Refusal {
  CUresult result;
};

void require(bool condition, CUresult result = CUDA_ERROR_INVALID_VALUE) {
  if (!condition) throw Refusal{result};
}

struct Event {
  bool is_timed;
  Mark mark{};
  std::shared_ptr<std::chrono::steady_clock::time_point> time{};
};

using Stream = std::shared_ptr<Queue>;
using Graph = std::vector<Grid>;

struct State {
  std::mutex mutex;
  bool has_started = false;
  int contexts = 0;
  int objects = 0;
  bool has_faulted = false;
  GlobalMemory memory;
  std::map<std::string, Kernel> kernels;
};

State& state() {
  static State shared;
  return shared;
}

thread_local int pushed_contexts = 0;

/// Runs a call that needs no context.
template <typename Work>
CUresult answer(std::string_view name, const Work& work) {
  if (const int forced = control().before_call ? control().before_call(name) : 0; forced != 0)
    return static_cast<CUresult>(forced);
  const std::lock_guard lock(state().mutex);
  try {
    require(state().has_started || name == "cuInit", CUDA_ERROR_NOT_INITIALIZED);
    work();
    return CUDA_SUCCESS;
  } catch (const Refusal& refusal) {
    return refusal.result;
  } catch (const Fault& fault) {
    std::cerr << "The emulated GPU has a fault: " << fault.what() << '\n';
    state().has_faulted = true;
    return CUDA_ERROR_LAUNCH_FAILED;
  }
}

/// After a fault, these fail until the context is gone.
template <typename Work>
CUresult in_context(std::string_view name, const Work& work) {
  return answer(name, [&] {
    require(pushed_contexts > 0 && state().contexts > 0, CUDA_ERROR_INVALID_CONTEXT);
    require(!state().has_faulted, CUDA_ERROR_LAUNCH_FAILED);
    work();
  });
}

/// Freeing goes on after a fault.
template <typename Work>
CUresult freeing(std::string_view name, const Work& work) {
  return answer(name, [&] {
    require(pushed_contexts > 0 && state().contexts > 0, CUDA_ERROR_INVALID_CONTEXT);
    work();
    --state().objects;
  });
}

template <typename Handle, typename T>
void create(Handle* handle, T value) {
  *handle = reinterpret_cast<Handle>(new T(std::move(value)));
  ++state().objects;
}

template <typename T, typename Handle>
T& object(Handle handle) {
  require(handle != nullptr, CUDA_ERROR_INVALID_HANDLE);
  return *reinterpret_cast<T*>(handle);
}

Queue& queue_of(CUstream stream) {
  return *object<Stream>(stream);
}

Grid make_grid(const CUDA_KERNEL_NODE_PARAMS& node) {
  require(std::min({node.gridDimX, node.gridDimY, node.gridDimZ}) > 0 && node.gridDimX < 1U << 31 &&
          std::max(node.gridDimY, node.gridDimZ) <= 65535 && node.blockDimX % kLanes == 0 &&
          node.blockDimY * node.blockDimZ == 1 && node.extra == nullptr);
  Grid grid{&object<Kernel>(node.func),
            {node.gridDimX, node.gridDimY, node.gridDimZ},
            node.blockDimX,
            {}};
  for (std::size_t i = 0; i < grid.kernel->parameters.size(); ++i) {
    const auto [offset, size] = grid.kernel->parameters[i];
    grid.parameters.resize(offset + size);
    std::memcpy(&grid.parameters[offset], node.kernelParams[i], size);
  }
  require(grid.parameters.size() <= 4096);
  return grid;
}

void launch(CUstream stream, const Grid& grid) {
  queue_of(stream).add([grid] {
    control().kernels_run.insert(grid.kernel->name);
    run_grid(grid, state().memory);
  });
}

void copy(std::uint64_t target, std::uint64_t source, std::size_t size) {
  state().memory.begin();
  const std::uint8_t* bytes = state().memory.reach(source, size, Access::kRead);
  std::memcpy(state().memory.reach(target, size, Access::kWrite), bytes, size);
}

/// A fatbin has its size 8 bytes in, and its PTX is text that ends with a zero.
std::string_view find_ptx(const void* fatbin) {
  std::uint64_t size = 0;
  std::memcpy(&size, static_cast<const char*>(fatbin) + 8, sizeof size);
  const std::string_view whole(static_cast<const char*>(fatbin), size + 16);
  const std::size_t start = whole.find("\n.version ");
  require(start != std::string_view::npos, CUDA_ERROR_NO_BINARY_FOR_GPU);
  return whole.substr(start, whole.find('\0', start) - start);
}

}  // namespace

Control& control() {
  static Control shared;
  return shared;
}

int count_live_objects() {
  return state().contexts + state().objects;
}

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

CUresult cuDriverGetVersion(int* version) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets it
  const char* chosen = std::getenv("NPU_EMULATED_CUDA_VERSION");
  *version = chosen != nullptr ? std::stoi(chosen) : CUDA_VERSION;
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char** text) {
  *text = error == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : "an emulated failure";
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
  return answer(__func__, [&] { require(state().has_started = flags == 0); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return answer(__func__, [&] { *device = ordinal; });
}

CUresult cuDeviceGetName(char* name, int room, CUdevice /*device*/) {
  return answer(__func__, [&] { std::strncpy(name, "emulated GPU", room); });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice /*device*/) {
  return answer(__func__, [&] {
    *value = std::map<CUdevice_attribute, int>{
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, control().capability / 10},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, control().capability % 10},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, control().multiprocessors}}[which];
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice /*device*/) {
  return answer(__func__, [&] {
    *context = reinterpret_cast<CUcontext>(&state());
    ++state().contexts;
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice /*device*/) {
  return answer(__func__, [&] {
    require(state().contexts > 0, CUDA_ERROR_INVALID_CONTEXT);
    if (--state().contexts == 0) state().has_faulted = false;
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  if (context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  ++pushed_contexts;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* /*context*/) {
  return pushed_contexts-- > 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return in_context(__func__, [&] { create(module, find_ptx(image)); });
}

CUresult cuModuleUnload(CUmodule module) {
  return freeing(__func__, [&] { delete &object<std::string_view>(module); });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return in_context(__func__, [&] {
    Kernel& kernel = state().kernels[name];
    if (kernel.name.empty()) kernel = parse_kernel(object<std::string_view>(module), name);
    require(!kernel.name.empty(), CUDA_ERROR_NOT_FOUND);
    *function = reinterpret_cast<CUfunction>(&kernel);
  });
}

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t size) {
  return in_context(__func__, [&] {
    require(size > 0);
    require(state().memory.device_bytes() + size <= control().memory_bytes,
            CUDA_ERROR_OUT_OF_MEMORY);
    *address = state().memory.allocate(size, false);
    ++state().objects;
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return freeing(__func__, [&] { require(state().memory.release(address)); });
}

CUresult cuMemHostAlloc(void** pointer, std::size_t size, unsigned flags) {
  return in_context(__func__, [&] {
    require(size > 0 && flags == CU_MEMHOSTALLOC_DEVICEMAP);
    *pointer = state().memory.host_pointer(state().memory.allocate(size, true));
    ++state().objects;
  });
}

CUresult cuMemFreeHost(void* pointer) {
  return freeing(__func__,
                 [&] { require(state().memory.release(state().memory.find_pinned(pointer))); });
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* pointer, unsigned flags) {
  return in_context(__func__, [&] {
    *address = state().memory.find_pinned(pointer);
    require(*address != 0 && flags == 0);
  });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr target, const void* source, std::size_t size,
                           CUstream stream) {
  return in_context(__func__, [&] {
    control().bytes_up += size;
    queue_of(stream).add([=, pinned = state().memory.find_pinned(source)] {
      if (pinned != 0) {
        copy(target, pinned, size);
        return;
      }
      state().memory.begin();
      std::memcpy(state().memory.reach(target, size, Access::kWrite), source, size);
    });
  });
}

CUresult cuMemcpyDtoHAsync(void* target, CUdeviceptr source, std::size_t size, CUstream stream) {
  return in_context(__func__, [&] {
    control().bytes_down += size;
    queue_of(stream).add([=, pinned = state().memory.find_pinned(target)] {
      if (pinned != 0) {
        copy(pinned, source, size);
        return;
      }
      state().memory.begin();
      std::memcpy(target, state().memory.reach(source, size, Access::kRead), size);
    });
  });
}

CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) {
  return in_context(__func__, [&] { create(stream, std::make_shared<Queue>()); });
}

CUresult cuStreamDestroy(CUstream stream) {
  return freeing(__func__, [&] {
    const std::unique_ptr<Stream> owned(&object<Stream>(stream));
    if (!state().has_faulted) end_of(*owned).reach();
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return in_context(__func__, [&] { end_of(object<Stream>(stream)).reach(); });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  return in_context(__func__, [&] {
    queue_of(stream).add([mark = object<Event>(event).mark] { mark.reach(); });
  });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return in_context(__func__,
                    [&] { create(event, Event{(flags & CU_EVENT_DISABLE_TIMING) == 0}); });
}

CUresult cuEventDestroy(CUevent event) {
  return freeing(__func__, [&] { delete &object<Event>(event); });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return in_context(__func__, [&] {
    auto& recorded = object<Event>(event);
    recorded.time = std::make_shared<std::chrono::steady_clock::time_point>();
    queue_of(stream).add([time = recorded.time] { *time = std::chrono::steady_clock::now(); });
    recorded.mark = end_of(object<Stream>(stream));
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return in_context(__func__, [&] { object<Event>(event).mark.reach(); });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return in_context(__func__, [&] {
    for (CUevent each : {start, end}) {
      require(object<Event>(each).is_timed && object<Event>(each).time, CUDA_ERROR_INVALID_HANDLE);
      require(object<Event>(each).mark.is_reached(), CUDA_ERROR_NOT_READY);
    }
    const auto taken = *object<Event>(end).time - *object<Event>(start).time;
    *milliseconds = std::chrono::duration<float, std::milli>(taken).count();
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned across, unsigned down, unsigned deep,
                        unsigned threads, unsigned threads_y, unsigned threads_z, unsigned shared,
                        CUstream stream, void** parameters, void** extra) {
  return in_context(__func__, [&] {
    launch(stream, make_grid({function, across, down, deep, threads, threads_y, threads_z, shared,
                              parameters, extra}));
  });
}

CUresult cuGraphCreate(CUgraph* graph, unsigned /*flags*/) {
  return in_context(__func__, [&] { create(graph, Graph{}); });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return freeing(__func__, [&] { delete &object<Graph>(graph); });
}

/// A node's handle is its number. Only chains are known.
CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* before,
                              std::size_t count, const CUDA_KERNEL_NODE_PARAMS* parameters) {
  return in_context(__func__, [&] {
    auto& nodes = object<Graph>(graph);
    require(nodes.empty() ? count == 0
                          : count == 1 && std::bit_cast<std::size_t>(*before) == nodes.size());
    nodes.push_back(make_grid(*parameters));
    *node = std::bit_cast<CUgraphNode>(nodes.size());
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* instance, CUgraph graph,
                                     unsigned long long /*flags*/) {
  return in_context(__func__, [&] { create(instance, object<Graph>(graph)); });
}

CUresult cuGraphExecDestroy(CUgraphExec instance) {
  return freeing(__func__, [&] { delete &object<Graph>(instance); });
}

CUresult cuGraphLaunch(CUgraphExec instance, CUstream stream) {
  return in_context(__func__, [&] {
    for (const Grid& grid : object<Graph>(instance)) launch(stream, grid);
  });
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

}  // namespace npu::emulator
