#include "compiler/schedule/context_plan.h"

#include <algorithm>
#include <utility>

#include "runtime/accelerator/tile.h"
#include "runtime/support/rounding.h"

namespace npu::accelerator {

int count_transfers(const Geometry& geometry, std::int64_t moved_bytes, int lines) {
  constexpr std::int64_t kMostParts = 16;
  // A transfer's start should be a small share of it.
  const std::int64_t worthwhile = count_bus_cycles(geometry.target, moved_bytes) /
                                  (16 * geometry.target.transfer_start_cycles + 1);
  return static_cast<int>(
      std::clamp<std::int64_t>(worthwhile, 1, std::min<std::int64_t>(kMostParts, lines)));
}

/// Counts the tensor as live at the layers from `from_end` back to the first.
void WholePlan::keep_alive(int tensor, int from_end) {
  const std::int64_t bytes = round_up(geometry_.tensors[tensor].bytes(), kBlockAlignment);
  for (std::size_t i = from_end; i < live_bytes_.size(); ++i) live_bytes_[i] += bytes;
}

Estimate WholePlan::grow() {
  const int index = --first_;
  const LayerNeeds& layer = geometry_.layers[index];
  const int here = static_cast<int>(live_bytes_.size());
  live_bytes_.push_back(round_up(layer.streaming_bytes, kBlockAlignment));

  const int output = geometry_.model.layers[index].output;
  const auto read = inputs_.find(output);
  keep_alive(output, read == inputs_.end() ? here : read->second.first + 1);
  if (read != inputs_.end()) {
    input_cycles_ -= read->second.second;
    inputs_.erase(read);
  }
  std::int64_t first_input_cycles = 0;
  for (const OperandNeeds& operand : layer.operands) {
    const TensorLines& lines = geometry_.tensors[operand.tensor];
    const std::int64_t cycles = geometry_.transfer_cycles(
        lines.bytes(), count_transfers(geometry_, lines.bytes(), lines.count));
    const auto [input, is_new] = inputs_.try_emplace(operand.tensor, here - 1, cycles);
    if (input->second.first < here) first_input_cycles += cycles;
    keep_alive(operand.tensor, std::exchange(input->second.first, here) + 1);
    if (is_new) input_cycles_ += cycles;
  }
  if (geometry_.is_wanted_after(output, end_)) {
    const std::int64_t cycles = geometry_.transfer_cycles(geometry_.tensors[output].bytes(), 1);
    store_cycles_ += cycles;
    drain_cycles_ = std::max(drain_cycles_, store_cycles_ - compute_cycles_ - layer.cycles * 3 / 4);
  }

  // Loads go one after the other, and no layer starts before its own are done.
  const std::int64_t channels = geometry_.model.tensors[output].shape.back();
  const std::int64_t loading =
      geometry_.transfer_cycles(layer.parameter_bytes, divide_up(channels, layer.group_channels));
  parameter_cycles_ += loading;
  compute_cycles_ += layer.cycles + geometry_.target.instruction_start_cycles;
  chain_cycles_ = loading + std::max(chain_cycles_, compute_cycles_);
  const std::int64_t fill_cycles =
      std::max<std::int64_t>(first_input_cycles - layer.cycles * 3 / 4, 0);
  // Transfers never hide wholly behind computing, so a cut that gains nothing is not free.
  const std::int64_t overhead =
      2 * geometry_.target.transfer_start_cycles + (input_cycles_ + store_cycles_) / 8;
  return {std::ranges::max(live_bytes_),
          overhead + std::max(fill_cycles + chain_cycles_ + drain_cycles_,
                              parameter_cycles_ + input_cycles_ + store_cycles_)};
}

BandPlan::Ring& BandPlan::ring_of(int tensor) {
  const auto [ring, is_new] = rings_.try_emplace(tensor);
  if (is_new)
    ring->second = {std::vector(bands_ + 1, 0),
                    std::vector(bands_ + 1, geometry_.tensors[tensor].count)};
  return ring->second;
}

/// Sizes a ring. A loaded tensor gets room for a band ahead, and a stored one for a band behind.
void BandPlan::resize(int tensor, Ring& ring, bool is_loaded, bool is_stored) {
  const TensorLines& lines = geometry_.tensors[tensor];
  int most = 0;
  int transfers = 0;
  for (int band = 1; band <= bands_; ++band) {
    int first =
        is_loaded ? ring.kept[band - 1] : std::min(ring.kept[band - 1], ring.made[band - 1]);
    if (is_stored) first = std::min(first, ring.made[std::max(band - 2, 0)]);
    most = std::max(most, ring.made[is_loaded ? std::min(band + 1, bands_) : band] - first);
    if (ring.made[band] > ring.made[band - 1]) ++transfers;
  }
  const std::int64_t bytes = round_up(lines.bytes_of({0, most}), kBlockAlignment);
  const std::int64_t moving = geometry_.transfer_cycles(
      lines.bytes_of({is_loaded ? ring.kept[0] : 0, ring.made[bands_]}), transfers);
  bytes_ += bytes - std::exchange(ring.bytes, bytes);
  load_cycles_ -= std::exchange(ring.load_cycles, is_loaded ? moving : 0);
  load_cycles_ += ring.load_cycles;
  if (is_stored) store_cycles_ += moving;
}

Estimate BandPlan::grow() {
  const int index = --first_;
  const LayerNeeds& layer = geometry_.layers[index];
  const int output = geometry_.model.layers[index].output;
  const int lines = geometry_.tensors[output].count;
  const bool is_stored = geometry_.is_wanted_after(output, end_);
  Ring& own = ring_of(output);
  int runs = 0;
  for (int band = 1; band <= bands_; ++band) {
    if (is_stored) own.made[band] = std::max(own.made[band], divide_up(band * lines, bands_));
    if (own.made[band] > own.made[band - 1]) ++runs;
  }
  resize(output, own, false, is_stored);
  for (const OperandNeeds& operand : layer.operands) {
    Ring& ring = ring_of(operand.tensor);
    for (int band = 0; band <= bands_; ++band) {
      ring.made[band] = std::max(ring.made[band], operand.end[own.made[band]]);
      if (own.made[band] < own.made[bands_])
        ring.kept[band] = std::min(ring.kept[band], operand.first[own.made[band]]);
    }
    resize(operand.tensor, ring, true, false);
  }

  bytes_ += round_up(layer.parameter_bytes, kBlockAlignment);
  parameter_cycles_ += geometry_.transfer_cycles(layer.parameter_bytes, 1);
  // Each run costs an instruction's start, and leaves about half of one step of pixels idle.
  const std::int64_t pixels = geometry_.model.tensors[output].rows();
  const std::int64_t idle = layer.cycles / divide_up(pixels, geometry_.target.array_pixels) / 2;
  compute_cycles_ +=
      layer.cycles + runs * (geometry_.target.instruction_start_cycles + (runs > 1 ? idle : 0));
  const std::int64_t moving = load_cycles_ + store_cycles_;
  const std::int64_t start = std::max(parameter_cycles_, compute_cycles_ / bands_);
  return {bytes_,
          start + moving / bands_ + (bands_ - 1) * (std::max(compute_cycles_, moving) / bands_)};
}

}  // namespace npu::accelerator
