// CUDA streams, events and graphs: asynchronous, ordered work. All here needs a Gpu::Scope.
#pragma once

#include <span>

#include "runtime/devices/cuda/driver/gpu.h"
#include "runtime/devices/cuda/plan/launch.h"

namespace npu::cuda {

class Event {
 public:
  /// `flags` are CUevent_flags.
  Event(const Gpu& gpu, unsigned flags)
      : event_(gpu, driver().destroy_event, driver().create_event, flags) {}

  [[nodiscard]] CUevent get() const { return event_.get(); }
  [[nodiscard]] float milliseconds_since(const Event& start) const;

 private:
  Owned<CUevent> event_;
};

/// Kernels that one call launches, one after the other.
class Graph {
 public:
  Graph(const Gpu& gpu, std::span<const Launch> launches, const Bases& bases, unsigned frames);

  [[nodiscard]] CUgraphExec get() const { return instance_.get(); }

 private:
  Owned<CUgraphExec> instance_;
};

class Stream {
 public:
  explicit Stream(const Gpu& gpu);

  void copy_up(Address target, const void* source, std::size_t size) const {
    driver().copy_up(target, source, size, stream_.get());
  }
  void copy_down(void* target, Address source, std::size_t size) const {
    driver().copy_down(target, source, size, stream_.get());
  }
  void launch(const Launch& launch, const Bases& bases, unsigned frames) const;
  void launch(const Graph& graph) const { driver().launch_graph(graph.get(), stream_.get()); }
  void record(const Event& event) const { driver().record_event(event.get(), stream_.get()); }
  /// Makes the stream wait for the event, without blocking the thread.
  void await(const Event& event) const { driver().await_event(stream_.get(), event.get(), 0); }

  /// Blocks until all queued work is done.
  void finish() const;
  /// A finish() that never throws, for after a failure: the GPU must be done with its buffers.
  void drain() const { driver().synchronize_stream.unchecked(stream_.get()); }

 private:
  const Gpu& gpu_;
  Owned<CUstream> stream_;
  Event finished_;
};

}  // namespace npu::cuda
