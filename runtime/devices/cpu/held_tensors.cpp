#include "runtime/devices/cpu/held_tensors.h"

#include <bit>

#include "runtime/devices/cpu/arena.h"

namespace npu::cpu {
double tune(const char* name, double value) { const char* v = std::getenv(name); return v ? std::atof(v) : value; }
namespace {

/// In the focus, a threshold is this share of itself.
const double kFocusedShare = tune("T_NEAR", 0.25);
/// After this many lossy frames comes an exact one, so that nothing stays hidden for longer.
const int kMostLossyFrames = tune("T_REFRESH", 63);
/// Where a frame computes more than this share, comparing has cost more than it saved. Exact frames
/// then follow, twice as many each time.
const double kBusyShare = tune("T_BUSY", 0.85);
constexpr int kMostDoublings = 5;
constexpr std::int64_t kBytesPerTask = std::int64_t{1} << 14;

std::int64_t room_for(const Tensor& tensor) {
  return round_up<std::int64_t>(tensor.size_in_bytes() + kReadSlack, kCacheLine);
}

/// A tensor's pixels as the rows of its maps.
struct MapLines {
  std::int64_t width = 1;
  std::int64_t height = 1;

  explicit MapLines(const Shape& shape) {
    const int axes = count_pixel_axes(shape);
    if (axes > 0) width = shape[axes - 1];
    if (axes > 1) height = shape[axes - 2];
  }
};

/// Selects the stale pixels that lie in the region.
void select_stale(const Region& region, const MapLines& map, const PixelMask& stale, PixelMask& selected) {
  for (std::int64_t y = 0; y < std::ssize(stale.marks) / map.width; ++y) {
    for (std::uint64_t columns = region.row(y % map.height, map.height); columns != 0;) {
      const int first = std::countr_zero(columns);
      const int end = first + std::countr_one(columns >> first);
      columns = end == Region::kSide ? 0 : columns >> end << end;
      const std::int64_t start = y * map.width + Region::first_pixel(first, map.width);
      const std::int64_t count = y * map.width + Region::first_pixel(end, map.width) - start;
      add_marks(stale.marks.data() + start, count, selected.marks.data() + start);
    }
  }
  selected.recount();
}

}  // namespace

HeldTensors::HeldTensors(const Model& model, Reuse reuse, const PlainKernels& kernels,
                         ThreadTeam& team)
    : model_(model), kernels_(kernels), team_(team), is_lossy_(reuse == Reuse::kLossy) {
  std::int64_t fresh_size = 0;
  for (const Layer& layer : model.layers) {
    const Tensor& output = model.tensors[layer.output];
    if (is_lossy_ && output.reuse_threshold > 0)
      fresh_size = std::max(fresh_size, room_for(output));
    const Reach& reach = reaches_.emplace_back(layer, model.tensors);
    scratch_.resize(std::max(scratch_.size(), reach.scratch_size()));
  }
  std::vector<int> uploads;
  std::int64_t size = fresh_size;
  for (const Tensor& tensor : model.tensors) size += room_for(tensor);
  for (const Segment& segment : model.segments) {
    for (const Upload& upload : segment.uploads)
      size += room_for(model.tensors[uploads.emplace_back(upload.view.tensor)]);
  }
  bytes_ = AlignedBytes(size);
  std::uint8_t* next = bytes_.data();
  for (const Tensor& tensor : model.tensors) {
    std::ranges::copy(tensor.constant, addresses_.emplace_back(next));
    next += room_for(tensor);
    changes_.push_back({std::vector<std::uint8_t>(count_pixels(tensor.shape))});
  }
  stale_ = changes_;
  outer_addresses_ = addresses_;
  for (const int tensor : uploads) {
    outer_addresses_[tensor] = next;
    next += room_for(model.tensors[tensor]);
  }
  fresh_ = next;
}

bool HeldTensors::compares(int tensor) const {
  return !is_exact_ && model_.tensors[tensor].reuse_threshold > 0;
}

void HeldTensors::take_changes(int index, const std::uint8_t* fresh, int group) {
  const Tensor& tensor = model_.tensors[index];
  PixelMask& changes = changes_[index];
  const MapLines map(tensor.shape);
  const std::int64_t width = map.width;
  const std::int64_t lines = std::ssize(changes.marks) / width;
  const std::int64_t pixel_bytes = tensor.size_in_bytes() / std::ssize(changes.marks);
  const std::int64_t values = group * pixel_bytes * 8 / tensor.bits;
  const double steps = focus_.light * tensor.reuse_threshold / (tensor.bits == 8 ? 1 : 1 << kUncomparedBits);
  const double squares = steps * steps * static_cast<double>(values);
  const auto limit = static_cast<std::int64_t>(squares);
  const auto near_limit = static_cast<std::int64_t>(squares * kFocusedShare * kFocusedShare);
  const bool is_exact = !compares(index);
  const std::int64_t tasks = std::min(divide_up(changes.count * pixel_bytes, kBytesPerTask), lines);
  team_.run(static_cast<int>(tasks), [&](int task, int /*thread*/) {
    for (std::int64_t y = lines * task / tasks; y < lines * (task + 1) / tasks; ++y) {
      const std::int64_t start = y * width * pixel_bytes;
      kernels_.take_changes({fresh + start, addresses_[index] + start, &changes.marks[y * width], &stale_[index].marks[y * width],
                             static_cast<int>(width), tensor.bits, pixel_bytes, group, limit,
                             near_limit, focus_.near.row(y % map.height, map.height),
                             is_exact ? ~std::uint64_t{0} : focus_.exact.row(y % map.height, map.height)});
    }
  });
  changes.recount();
}

void HeldTensors::begin(const Pass& pass) {
  if (pass.segment == 0) {
    // A frame that has not come to its end has left changes that no layer has seen.
    if (pass.forgets || is_empty_) {
      for (const Layer& layer : model_.layers) std::ranges::fill(stale_[layer.output].marks, 1);
      exact_frames_due_ = 1;
      busy_frames_ = 0;
    }
    is_empty_ = true;
    compared_macs_ = computed_macs_ = 0;
    is_exact_ = !is_lossy_ || exact_frames_due_ > 0 || lossy_frames_ >= kMostLossyFrames;
  }
  focus_ = pass.focus != nullptr ? *pass.focus : Focus();
  for (const Upload& upload : model_.segments[pass.segment].uploads) {
    const int tensor = upload.view.tensor;
    PixelMask& changes = changes_[tensor];
    changes.fill(true);
    const bool is_thin = model_.tensors[tensor].size_in_bytes() < kGroupPixels * changes.count;
    take_changes(tensor, outer_addresses_[tensor], is_thin ? kGroupPixels : 1);
  }
}

const PixelMask& HeldTensors::select(int layer, Marks wanted) {
  const int output = model_.layers[layer].output;
  PixelMask& selected = changes_[output];
  PixelMask& stale = stale_[output];
  selected.fill(false);
  reaches_[layer].mark(changes_, scratch_.data(), selected);
  writes_fresh_ = wanted.empty() && compares(output);
  if (writes_fresh_) {
    select_stale(focus_.exact, MapLines(model_.tensors[output].shape), stale, selected);
    const auto macs = static_cast<double>(count_macs(model_, model_.layers[layer]));
    compared_macs_ += macs;
    computed_macs_ += macs * static_cast<double>(selected.count) / static_cast<double>(selected.marks.size());
    std::swap(addresses_[output], fresh_);
    return selected;
  }
  stale.recount();
  selected.add(stale);
  if (wanted.empty()) {
    stale.fill(false);
    return selected;
  }
  std::uint8_t* __restrict now = selected.marks.data();
  std::uint8_t* __restrict later = stale.marks.data();
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    later[i] = now[i] & ~wanted[i];
    now[i] &= wanted[i];
  }
  selected.recount();
  return selected;
}

void HeldTensors::finish(int layer) {
  if (!writes_fresh_) return;
  const int output = model_.layers[layer].output;
  std::swap(addresses_[output], fresh_);
  take_changes(output, fresh_, 1);
}

void HeldTensors::end_frame() {
  is_empty_ = false;
  if (is_exact_) {
    lossy_frames_ = 0;
    exact_frames_due_ = std::max(exact_frames_due_ - 1, 0);
    return;
  }
  ++lossy_frames_;
  const bool is_busy = computed_macs_ > kBusyShare * compared_macs_;
  busy_frames_ = is_busy ? std::min(busy_frames_ + 1, kMostDoublings) : 0;
  exact_frames_due_ = (1 << busy_frames_) - 1;
}

}  // namespace npu::cpu
