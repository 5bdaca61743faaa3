#include "runtime/devices/cuda/driver/stream.h"

#include <array>

namespace npu::cuda {
namespace {

/// A kernel's arguments. The driver only reads them, and has copied them when it returns.
std::array<void*, 2> list_arguments(const Launch& launch, const Bases& bases) {
  return {const_cast<Bases*>(&bases), const_cast<std::uint8_t*>(launch.arguments.data())};
}

/// Waking takes longer than spinning, but a board such as a Jetson has no processor to spare.
unsigned waiting_flags(const Gpu& gpu) {
  const bool sleeps = gpu.attribute(CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0;
  return CU_EVENT_DISABLE_TIMING | (sleeps ? CU_EVENT_BLOCKING_SYNC : CU_EVENT_DEFAULT);
}

}  // namespace

float Event::milliseconds_since(const Event& start) const {
  float time = 0;
  driver().time_events(&time, start.get(), get());
  return time;
}

Graph::Graph(const Gpu& gpu, std::span<const Launch> launches, const Bases& bases,
             unsigned frames) {
  const Owned<CUgraph> graph(gpu, driver().destroy_graph, driver().create_graph, 0U);
  CUgraphNode last = nullptr;
  for (const Launch& launch : launches) {
    std::array<void*, 2> arguments = list_arguments(launch, bases);
    const CUDA_KERNEL_NODE_PARAMS node{.func = gpu.kernel(launch.kernel),
                                       .gridDimX = launch.blocks_x,
                                       .gridDimY = launch.blocks_y,
                                       .gridDimZ = frames,
                                       .blockDimX = kBlockThreads,
                                       .blockDimY = 1,
                                       .blockDimZ = 1,
                                       .kernelParams = arguments.data()};
    CUgraphNode before = last;
    driver().add_kernel_node(&last, graph.get(), before != nullptr ? &before : nullptr,
                             before != nullptr ? 1 : 0, &node);
  }
  instance_ = {gpu, driver().destroy_instance, driver().instantiate_graph, graph.get(), 0U};
}

Stream::Stream(const Gpu& gpu)
    : gpu_(gpu),
      stream_(gpu, driver().destroy_stream, driver().create_stream,
              unsigned{CU_STREAM_NON_BLOCKING}),
      finished_(gpu, waiting_flags(gpu)) {}

void Stream::launch(const Launch& launch, const Bases& bases, unsigned frames) const {
  std::array<void*, 2> arguments = list_arguments(launch, bases);
  driver().launch_kernel(gpu_.kernel(launch.kernel), launch.blocks_x, launch.blocks_y, frames,
                         kBlockThreads, 1, 1, 0, stream_.get(), arguments.data(), nullptr);
}

void Stream::finish() const {
  record(finished_);
  driver().synchronize_event(finished_.get());
}

}  // namespace npu::cuda
