#pragma once

#include <malloc.h>

namespace npu {

/// A camera's program lives on, and must not keep the compiler's gigabyte.
inline void return_free_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace npu
