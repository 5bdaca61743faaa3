#include "runtime/devices/cpu/held_tensors.h"

#include <atomic>
#include <bit>

#include "runtime/devices/cpu/arena.h"
#include "runtime/devices/cpu/sensor_noise.h"

namespace npu::cpu {
namespace {

/// In the focus's near region, a threshold is this share of itself.
constexpr double kNearShare = 0.35;
/// Outside that region, a picture's limit rises to this many times the squared distance of its
/// noise, but to no more than so many times itself.
constexpr double kNoiseLimit = 2;
constexpr double kMostNoiseLimit = 16;
/// A convolution of this many pixels is cut into bands of lines. One thread selects, computes and
/// compares a band, which then never leaves its cache.
constexpr std::int64_t kFewestBandedPixels = 4096;
/// Where there is comparing to do, a smaller one is cut too, if it has the lines for that.
constexpr std::int64_t kFewestComparedPixels = 1024;
constexpr std::int64_t kBandLines = 8;
constexpr std::int64_t kFewestBandsPerThread = 2;
constexpr std::int64_t kMostBandsPerThread = 8;
constexpr std::int64_t kComparedBytesPerTask = std::int64_t{1} << 15;

std::int64_t room_for(std::int64_t bytes) {
  return round_up<std::int64_t>(bytes + kReadSlack, kCacheLine);
}

/// It starts at a multiple of `multiple`.
Interval band_of(const MapLines& lines, std::int64_t band, std::int64_t bands,
                 std::int64_t multiple = 1) {
  const auto start = [&](std::int64_t index) {
    return std::min(round_up(lines.count * index / bands, multiple), lines.count);
  };
  return {start(band), start(band + 1)};
}

/// Marks a line's stale pixels that lie in a row of a region.
void add_stale(std::uint64_t columns, std::int64_t width, const std::uint8_t* stale,
               std::uint8_t* marks) {
  while (columns != 0) {
    const int first = std::countr_zero(columns);
    const int end = first + std::countr_one(columns >> first);
    columns = end == Region::kSide ? 0 : columns >> end << end;
    const std::int64_t start = Region::first_pixel(first, width);
    add_marks(stale + start, Region::first_pixel(end, width) - start, marks + start);
  }
}

}  // namespace

HeldTensors::HeldTensors(const Model& model, Reuse reuse, const PlainKernels& kernels,
                         ThreadTeam& team)
    : model_(model),
      kernels_(kernels),
      team_(team),
      policy_(reuse == Reuse::kLossy),
      lines_(team.threads()) {
  std::int64_t size = 0;
  for (const Tensor& tensor : model.tensors) {
    const std::vector<std::uint8_t> marks(count_pixels(tensor.shape));
    changes_.push_back({0, marks});
    maps_.push_back({MapLines(tensor.shape), tensor.size_in_bytes() / std::ssize(marks), marks});
    size += room_for(tensor.size_in_bytes());
  }
  std::int64_t fresh_size = 0;
  for (const Layer& layer : model.layers) {
    const std::size_t line_size = reaches_.emplace_back(layer, model.tensors).scratch_size();
    for (std::vector<std::uint8_t>& line : lines_)
      line.resize(std::max(line.size(), line_size + kCacheLine));
    const Tensor& output = model.tensors[layer.output];
    if (reuse != Reuse::kLossy || output.reuse_threshold == 0) continue;
    const Map& map = maps_[layer.output];
    fresh_size = std::max(fresh_size, room_for(output.size_in_bytes()));
    if (!suits_bands(map, true)) continue;
    band_bytes_ =
        std::max(band_bytes_, room_for(count_band_lines(map) * map.lines.width * map.pixel_bytes));
  }
  std::vector<int> uploads;
  for (const Segment& segment : model.segments) {
    for (const Upload& upload : segment.uploads)
      size += room_for(model.tensors[uploads.emplace_back(upload.view.tensor)].size_in_bytes());
  }
  bytes_ = AlignedBytes(size + std::max(fresh_size, band_bytes_ * team.threads()));
  std::uint8_t* next = bytes_.data();
  for (const Tensor& tensor : model.tensors) {
    std::ranges::copy(tensor.constant, addresses_.emplace_back(next));
    next += room_for(tensor.size_in_bytes());
  }
  outer_addresses_ = addresses_;
  for (const int tensor : uploads) {
    outer_addresses_[tensor] = next;
    next += room_for(model.tensors[tensor].size_in_bytes());
  }
  fresh_ = next;
}

bool HeldTensors::compares(int tensor) const {
  return !policy_.is_exact() && model_.tensors[tensor].reuse_threshold > 0;
}

bool HeldTensors::suits_bands(const Map& map, bool is_compared) const {
  const std::int64_t pixels = std::ssize(map.stale);
  return pixels >= kFewestBandedPixels ||
         (is_compared && pixels >= kFewestComparedPixels &&
          map.lines.count >= kBandLines * kFewestBandsPerThread * team_.threads());
}

std::int64_t HeldTensors::count_bands(const Map& map) const {
  return std::min(map.lines.count,
                  std::clamp(map.lines.count / kBandLines, kFewestBandsPerThread * team_.threads(),
                             kMostBandsPerThread * team_.threads()));
}

/// The most that a band has.
std::int64_t HeldTensors::count_band_lines(const Map& map) const {
  return round_up<std::int64_t>(divide_up(map.lines.count, count_bands(map)), kBlockSide);
}

/// Marks the pixels to compute, as the tensor's changes, and returns how many they are.
std::int64_t HeldTensors::select(const Update& update, Interval lines, int thread) {
  Map& map = maps_[update.tensor];
  const std::int64_t width = map.lines.width;
  const std::int64_t count = lines.size() * width;
  std::uint8_t* const marks = &changes_[update.tensor].marks[lines.first * width];
  std::uint8_t* const stale = &map.stale[lines.first * width];
  if (update.reaches_all) std::fill_n(marks, count, 1);
  for (std::int64_t line = lines.first, at = 0; line < lines.end && !update.reaches_all;
       ++line, at += width) {
    update.reach.mark(changes_, line, lines_[thread].data(), marks + at);
    if (update.compares)
      add_stale(focus_.exact.row(line % map.lines.height, map.lines.height), width, stale + at,
                marks + at);
  }
  if (!update.wanted.empty()) {
    const std::uint8_t* wanted = &update.wanted[lines.first * width];
    for (std::int64_t i = 0; i < count; ++i) {
      const unsigned due = marks[i] | stale[i];
      marks[i] = static_cast<std::uint8_t>(due & wanted[i]);
      stale[i] = static_cast<std::uint8_t>(due ^ marks[i]);
    }
  } else if (!update.compares && map.may_be_stale) {
    add_marks(stale, count, marks);
    std::fill_n(stale, count, 0);
  }
  return count_marks(Marks(marks, count));
}

/// `fresh` starts with the first of the lines. Returns how many pixels it has taken over.
std::int64_t HeldTensors::take_changes(int index, Interval lines, const std::uint8_t* fresh,
                                       int group) {
  const Tensor& tensor = model_.tensors[index];
  Map& map = maps_[index];
  const auto [width, height, count] = map.lines;
  const double steps =
      focus_.light * tensor.reuse_threshold / (tensor.bits == 8 ? 1 : 1 << kUncomparedBits);
  const std::int64_t values = group * map.pixel_bytes * 8 / tensor.bits;
  const double squares = steps * steps * static_cast<double>(values);
  const double limit =
      std::clamp(kNoiseLimit * static_cast<double>(map.noise), squares, kMostNoiseLimit * squares);
  std::uint8_t* marks = changes_[index].marks.data();
  for (std::int64_t line = lines.first; line < lines.end;
       ++line, fresh += width * map.pixel_bytes) {
    const std::int64_t first = line * width;
    kernels_.take_changes(
        {fresh, addresses_[index] + first * map.pixel_bytes, marks + first, &map.stale[first],
         static_cast<int>(width), tensor.bits, map.pixel_bytes, group,
         static_cast<std::int64_t>(limit),
         static_cast<std::int64_t>(squares * kNearShare * kNearShare),
         focus_.near.row(line % height, height),
         compares(index) ? focus_.exact.row(line % height, height) : ~std::uint64_t{0}});
  }
  return count_marks(Marks(marks + lines.first * width, lines.size() * width));
}

/// `fresh` is a whole tensor, of which so many pixels are to be compared.
void HeldTensors::take_all_changes(int tensor, std::int64_t pixels, const std::uint8_t* fresh,
                                   int group) {
  const Map& map = maps_[tensor];
  const std::int64_t bands =
      std::min(divide_up(pixels * map.pixel_bytes, kComparedBytesPerTask), map.lines.count);
  std::atomic<std::int64_t> changed = 0;
  team_.run(static_cast<int>(bands), [&](int band, int /*thread*/) {
    const Interval lines = band_of(map.lines, band, bands);
    changed +=
        take_changes(tensor, lines, fresh + lines.first * map.lines.width * map.pixel_bytes, group);
  });
  changes_[tensor].count = changed;
}

void HeldTensors::note_noise(int tensor) {
  Map& map = maps_[tensor];
  memory().with_elements(tensor, [&]<typename T>(const T* held) {
    map.noise = measure_noise(reinterpret_cast<const T*>(outer_addresses_[tensor]), held, map.lines,
                              static_cast<int>(map.pixel_bytes / sizeof(T)));
  });
}

void HeldTensors::begin(const Pass& pass) {
  if (pass.segment == 0 && policy_.begin_frame(pass.forgets)) {
    for (const Layer& layer : model_.layers) {
      std::ranges::fill(maps_[layer.output].stale, 1);
      maps_[layer.output].may_be_stale = true;
    }
  }
  focus_ = pass.focus != nullptr ? *pass.focus : Focus();
  for (const Upload& upload : model_.segments[pass.segment].uploads) {
    const int tensor = upload.view.tensor;
    std::vector<std::uint8_t>& marks = changes_[tensor].marks;
    const int group = maps_[tensor].pixel_bytes < kGroupPixels ? kGroupPixels : 1;
    if (group == 1) std::ranges::fill(marks, 1);
    if (group > 1 && compares(tensor)) note_noise(tensor);
    take_all_changes(tensor, std::ssize(marks), outer_addresses_[tensor], group);
  }
}

std::int64_t HeldTensors::update_in_bands(const Update& update, TiledConvolution& job,
                                          std::span<Scratch> scratch) {
  const Map& map = maps_[update.tensor];
  const std::int64_t bands = count_bands(map);
  job.prepare_lines(count_band_lines(map));
  std::atomic<std::int64_t> computed = 0;
  std::atomic<std::int64_t> changed = 0;
  team_.run(static_cast<int>(bands), [&](int band, int thread) {
    const Interval lines = band_of(map.lines, band, bands, job.line_multiple());
    const std::int64_t count = lines.size() > 0 ? select(update, lines, thread) : 0;
    if (count == 0) return;
    std::uint8_t* output = update.compares ? fresh_ + thread * band_bytes_
                                           : addresses_[update.tensor] +
                                                 lines.first * map.lines.width * map.pixel_bytes;
    job.run_lines(lines, changes_[update.tensor].marks, output, thread, scratch[thread]);
    computed += count;
    changed += update.compares ? take_changes(update.tensor, lines, output, 1) : count;
  });
  changes_[update.tensor].count = changed;
  return computed;
}

std::int64_t HeldTensors::update_whole(const Update& update, LayerJob& job,
                                       std::span<Scratch> scratch) {
  PixelChanges& changes = changes_[update.tensor];
  const std::int64_t count = changes.count =
      select(update, {0, maps_[update.tensor].lines.count}, 0);
  if (count == 0) return 0;
  if (update.compares) std::swap(addresses_[update.tensor], fresh_);
  job.run(team_, scratch, changes.is_full() ? Marks() : Marks(changes.marks));
  if (!update.compares) return count;
  std::swap(addresses_[update.tensor], fresh_);
  take_all_changes(update.tensor, count, fresh_, 1);
  return count;
}

std::int64_t HeldTensors::update(int layer, Marks wanted, LayerJob& job,
                                 std::span<Scratch> scratch) {
  const int tensor = model_.layers[layer].output;
  Map& map = maps_[tensor];
  const std::int64_t pixels = std::ssize(map.stale);
  const Reach::Extent extent = reaches_[layer].extent(changes_);
  const Update update{reaches_[layer], tensor, wanted, extent == Reach::Extent::kAll,
                      wanted.empty() && compares(tensor)};
  const bool is_plain = !update.compares && wanted.empty() && !map.may_be_stale;
  std::int64_t count = 0;
  if (is_plain && extent != Reach::Extent::kSome) {
    count = changes_[tensor].count = update.reaches_all ? pixels : 0;
    if (update.reaches_all) job.run(team_, scratch);
  } else if (job.tiled() != nullptr && suits_bands(map, update.compares)) {
    count = update_in_bands(update, *job.tiled(), scratch);
  } else {
    count = update_whole(update, job, scratch);
  }
  map.may_be_stale = update.compares || !wanted.empty();
  if (update.compares) {
    policy_.count_layer(static_cast<double>(count_macs(model_, model_.layers[layer])),
                        static_cast<double>(count) / static_cast<double>(pixels));
  }
  return count;
}

}  // namespace npu::cpu
