// The ways of running some layers as one context, and what each would take.
#pragma once

#include <map>

#include "compiler/schedule/geometry.h"

namespace npu::accelerator {

struct Estimate {
  std::int64_t bytes = 0;  ///< The peak of on-chip memory.
  std::int64_t cycles = 0;
};

struct Tiling {
  /// Room for the largest tile of an operand, of the parameters or of the output, in that order.
  struct Slots {
    std::int64_t bytes = 0;
    int count = 1;  ///< 2 for double buffering: one is moved while the other is in use.
  };

  Shape size;
  bool channels_first = false;  ///< Whether all channels are done before the next pixels.
  std::vector<Slots> slots;
  Estimate estimate;
};

/// The fastest tiling found that fits the memory, or else the smallest.
Tiling choose_tiling(const Geometry& geometry, int layer);

/// The tiles, in the order in which they run.
std::vector<Region> list_tiles(const Shape& shape, const Tiling& tiling);

/// Both plans start empty before the layer `end`, and grow backwards by one layer at a time, so
/// that all contexts with one end cost little more to estimate than the longest.
///
/// In a WholePlan, each layer runs whole. Tensors stay on chip while they are needed, and
/// parameters stream through.
class WholePlan {
 public:
  WholePlan(const Geometry& geometry, int end) : geometry_(geometry), end_(end), first_(end) {}

  Estimate grow();

 private:
  void keep_alive(int tensor, int from_end);

  const Geometry& geometry_;
  int end_;
  int first_;
  std::vector<std::int64_t> live_bytes_;  ///< At each layer, counting back from the end.
  /// For each input of the context: how far back it is live, and the cycles that loading it takes.
  std::map<int, std::pair<int, std::int64_t>> inputs_;
  std::int64_t parameter_cycles_ = 0;
  std::int64_t input_cycles_ = 0;
  std::int64_t store_cycles_ = 0;
  std::int64_t compute_cycles_ = 0;
  std::int64_t chain_cycles_ = 0;  ///< Until the last layer ends, if only parameters were loaded.
  std::int64_t drain_cycles_ = 0;
};

/// In a BandPlan, all layers advance together, a band at a time. All parameters stay on chip, and
/// of each tensor only a ring buffer of lines, so that no halo is computed twice.
class BandPlan {
 public:
  struct Ring {
    /// By the number of bands done: how many lines have been made or loaded, and the first line
    /// that is still needed.
    std::vector<int> made;
    std::vector<int> kept;
    std::int64_t bytes = 0;
    std::int64_t load_cycles = 0;
  };

  BandPlan(const Geometry& geometry, int end, int bands)
      : geometry_(geometry), end_(end), first_(end), bands_(bands) {}

  Estimate grow();
  /// The ring buffers, by tensor.
  [[nodiscard]] const std::map<int, Ring>& rings() const { return rings_; }

 private:
  Ring& ring_of(int tensor);
  void resize(int tensor, Ring& ring, bool is_loaded, bool is_stored);

  const Geometry& geometry_;
  int end_;
  int first_;
  int bands_;
  std::map<int, Ring> rings_;
  std::int64_t bytes_ = 0;
  std::int64_t parameter_cycles_ = 0;
  std::int64_t load_cycles_ = 0;
  std::int64_t store_cycles_ = 0;
  std::int64_t compute_cycles_ = 0;
};

/// Into how many parts a whole layer's lines are cut, so that its transfers overlap with it.
int count_transfers(const Geometry& geometry, std::int64_t moved_bytes, int lines);

/// With this bound on a context's layers, the search takes a time that is linear in the model's.
inline constexpr int kMostLayersInContext = 128;

struct ContextChoice {
  static constexpr int kTiled = 0;
  static constexpr int kWhole = 1;

  int first = 0;
  int end = 0;
  int bands = kWhole;  ///< kTiled, kWhole, or the number of bands.
  Estimate estimate{};
};

/// The contexts for the layers from `first` to `end` whose estimated times have the least sum, by
/// dynamic programming over the cuts. Each takes at most `capacity` bytes, or is one layer with its
/// tiling.
std::vector<ContextChoice> partition_layers(const Geometry& geometry,
                                            const std::vector<Tiling>& tilings, int first, int end,
                                            std::int64_t capacity);

/// Why two contexts that follow each other are not one.
std::string explain_cut(const Geometry& geometry, const ContextChoice& before,
                        const ContextChoice& after);

}  // namespace npu::accelerator
