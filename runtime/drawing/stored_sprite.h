#pragma once

#include "runtime/drawing/sprite.h"
#include "runtime/preprocess/orientation.h"

namespace npu {

/// Turns and squeezes a sprite for the upright picture as the picture is stored, so that it looks
/// right when shown. `picture` is the stored picture's place in its frame.
PlacedSprite to_stored(PlacedSprite placed, const Display& display, const Rectangle& picture);

}  // namespace npu
