// A stand-in for NVIDIA's libcuda.so.1, which interprets the PTX that nvcc made of our kernels.
//
// It is stricter than a GPU. Work runs as late as the program's own waits allow. These are faults:
// an access outside an allocation or off its alignment, a read of what was never written, two
// accesses to a byte that no barrier or launch parts, and a barrier or an mma that not all reach.
// It knows nothing of speed, of the machine code that is made from the PTX, or of the real driver.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>

namespace npu::emulator {

/// Change it only while nothing runs.
struct Control {
  /// Is asked before each call, on the caller's thread. Anything but 0 is the call's error.
  std::function<int(std::string_view call)> before_call;
  std::size_t memory_bytes = std::size_t{1} << 33;
  int capability = 90;
  int multiprocessors = 132;

  std::set<std::string> kernels_run;
  std::size_t bytes_up = 0;
  std::size_t bytes_down = 0;
};

Control& control();

/// Contexts, modules, allocations, streams, events and graphs that nobody has freed.
int count_live_objects();

}  // namespace npu::emulator
