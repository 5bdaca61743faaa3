// Small objects in a large picture: the model sees overlapping parts of it, and the whole.
#pragma once

#include <vector>

#include "runtime/detections/annotation.h"

namespace npu {

/// The whole picture, then its tiles unless there is only one.
std::vector<Rectangle> list_tiles(int width, int height, int columns, int rows);

struct TileBoxes {
  Box tile;
  std::vector<Annotation> boxes;  ///< In the pixels of the whole picture, as the tile is.
};

/// Merges the boxes of an object that several tiles have seen into one, and sorts by score. Pieces
/// cut off by a tile's edge yield to a whole box, or else are joined. tiles[0] is the picture.
std::vector<Annotation> merge_tiles(const std::vector<TileBoxes>& tiles);

}  // namespace npu
