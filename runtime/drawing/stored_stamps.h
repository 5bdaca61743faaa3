#pragma once

#include "runtime/drawing/sprite.h"
#include "runtime/preprocess/orientation.h"

namespace npu {

/// A stamp for the upright picture, turned and squeezed as that is stored, so that it looks right
/// when it is shown. `picture` is the stored picture's place in its frame.
Stamp to_stored(Stamp stamp, const Display& display, const Rectangle& picture);

}  // namespace npu
