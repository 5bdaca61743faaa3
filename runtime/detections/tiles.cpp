#include "runtime/detections/tiles.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "runtime/detections/suppression.h"

namespace npu {
namespace {

/// The share of a tile's side that overlaps. A smaller object is whole in some tile.
constexpr double kTileOverlap = 0.2;
/// A box that comes this near to a tile's edge, in shares of its side, may go on beyond it.
constexpr float kEdgeMargin = 0.01F;
constexpr float kSameObject = 0.5F;
constexpr float kContained = 0.7F;

struct TileDetection {
  Annotation annotation;
  bool is_cut;
  Box tile;
  std::set<std::size_t> tiles;  ///< The tiles whose boxes have been merged into it.
};

bool is_cut(const Box& box, const Box& tile, const Box& whole) {
  const float across = kEdgeMargin * tile.width();
  const float down = kEdgeMargin * tile.height();
  return (tile.left > whole.left && box.left < tile.left + across) ||
         (tile.top > whole.top && box.top < tile.top + down) ||
         (tile.right < whole.right && box.right > tile.right - across) ||
         (tile.bottom < whole.bottom && box.bottom > tile.bottom - down);
}

bool is_same_object(const TileDetection& kept, const TileDetection& other) {
  const Box& a = kept.annotation.detection.box;
  const Box& b = other.annotation.detection.box;
  if (kept.annotation.detection.class_id != other.annotation.detection.class_id ||
      kept.tiles.contains(*other.tiles.begin()))
    return false;
  // The boxes are compared only where the two tiles overlap.
  const Box both = intersect(kept.tile, other.tile);
  return overlap(intersect(a, both), intersect(b, both)) > kSameObject ||
         (other.is_cut && overlap(intersect(a, b), b) > kContained);
}

}  // namespace

std::vector<Rectangle> list_tiles(int width, int height, int columns, int rows) {
  const auto span = [](int side, int count, int index) {
    const int size = static_cast<int>(std::ceil(side / (count - (count - 1) * kTileOverlap)));
    return std::pair(count == 1 ? 0 : (side - size) * index / (count - 1), size);
  };
  std::vector<Rectangle> tiles = {{0, 0, width, height}};
  for (int i = 0; columns * rows > 1 && i < columns * rows; ++i) {
    const auto [x, across] = span(width, columns, i % columns);
    const auto [y, down] = span(height, rows, i / columns);
    tiles.push_back({x, y, across, down});
  }
  return tiles;
}

std::vector<Annotation> merge_tiles(const std::vector<TileBoxes>& tiles) {
  std::vector<TileDetection> found;
  for (std::size_t i = 0; i < tiles.size(); ++i) {
    for (const Annotation& each : tiles[i].boxes) {
      found.push_back(
          {each, is_cut(each.detection.box, tiles[i].tile, tiles[0].tile), tiles[i].tile, {i}});
    }
  }
  std::ranges::stable_sort(found, {}, [](const TileDetection& each) {
    return std::pair(each.is_cut, -each.annotation.detection.score);
  });
  std::vector<TileDetection> kept;
  for (TileDetection& other : found) {
    const auto same = std::ranges::find_if(
        kept, [&](const TileDetection& each) { return is_same_object(each, other); });
    if (same == kept.end()) {
      kept.push_back(std::move(other));
      continue;
    }
    same->tiles.merge(other.tiles);
    Detection& merged = same->annotation.detection;
    merged.score = std::max(merged.score, other.annotation.detection.score);
    if (!same->is_cut) continue;
    merged.box = unite(merged.box, other.annotation.detection.box);
    same->tile = unite(same->tile, other.tile);
  }
  std::vector<Annotation> merged;
  merged.reserve(kept.size());
  for (TileDetection& each : kept) merged.push_back(std::move(each.annotation));
  std::ranges::stable_sort(merged, {},
                           [](const Annotation& each) { return -each.detection.score; });
  return merged;
}

}  // namespace npu
