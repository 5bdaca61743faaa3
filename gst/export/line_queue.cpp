#include "gst/export/line_queue.h"

#include <algorithm>
#include <utility>

namespace npu::gst {
namespace {

constexpr std::size_t kMostWaitingBytes = 8 << 20;
constexpr LineQueue::Milliseconds kCancelCheck{50};

}  // namespace

LineQueue::LineQueue(std::function<void(const LineCounts&)> observer)
    : observer_(std::move(observer)) {
  announce();
}

void LineQueue::push(Line line) {
  const std::lock_guard lock(mutex_);
  if (lines_.empty()) is_overflowing_ = false;
  while (bytes_ > kMostWaitingBytes) {
    auto oldest = std::ranges::find(lines_, false, &Line::has_events);
    if (oldest == lines_.end()) oldest = lines_.begin();
    bytes_ -= oldest->text.size();
    lines_.erase(oldest);
    --counts_.waiting;
    ++counts_.dropped;
    if (std::exchange(is_overflowing_, true)) continue;
    keep_warning({"8 MiB of lines are waiting, so npuexport drops the oldest",
                  "The video goes on. See to the program or the broker that should take them."});
  }
  bytes_ += lines_.emplace_back(std::move(line)).text.size();
  ++counts_.waiting;
  announce();
}

void LineQueue::set_states(States states) {
  const std::lock_guard lock(mutex_);
  states_ = std::move(states);
}

std::optional<LineQueue::States> LineQueue::take_states() {
  const std::lock_guard lock(mutex_);
  return std::exchange(states_, std::nullopt);
}

void LineQueue::wait(std::uint64_t most, std::optional<Milliseconds> patience,
                     const std::function<bool()>& is_cancelled) {
  std::unique_lock lock(mutex_);
  for (Milliseconds idle{0}; counts_.waiting > most && !is_away_ && !failure_;) {
    if ((patience && idle >= *patience) || is_cancelled()) return;
    const std::uint64_t before = counts_.waiting;
    changed_.wait_for(lock, kCancelCheck,
                      [&] { return counts_.waiting < before || is_away_ || failure_; });
    idle = counts_.waiting < before ? Milliseconds(0) : idle + kCancelCheck;
  }
}

std::optional<Error> LineQueue::take_warning() {
  const std::lock_guard lock(mutex_);
  if (failure_) throw Error(*failure_);
  return std::exchange(warning_, std::nullopt);
}

std::string LineQueue::trouble() const {
  const std::lock_guard lock(mutex_);
  return trouble_;
}

LineCounts LineQueue::counts() const {
  const std::lock_guard lock(mutex_);
  return counts_;
}

void LineQueue::close() {
  const std::lock_guard lock(mutex_);
  counts_.dropped += std::exchange(counts_.waiting, 0);
  lines_.clear();
  announce();
  observer_ = nullptr;
}

std::optional<LineQueue::Line> LineQueue::take(const std::stop_token& stop, Milliseconds patience) {
  std::unique_lock lock(mutex_);
  if (!changed_.wait_for(lock, stop, patience, [&] { return !lines_.empty(); }))
    return std::nullopt;
  Line line = std::move(lines_.front());
  lines_.pop_front();
  bytes_ -= line.text.size();
  return line;
}

void LineQueue::settle(bool is_sent) {
  const std::lock_guard lock(mutex_);
  if (!observer_) return;
  --counts_.waiting;
  ++(is_sent ? counts_.sent : counts_.dropped);
  announce();
}

void LineQueue::put_back(Line line) {
  const std::lock_guard lock(mutex_);
  if (observer_) bytes_ += lines_.emplace_front(std::move(line)).text.size();
}

void LineQueue::note_absence(const Error& warning) {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(is_away_, true)) keep_warning(warning);
  changed_.notify_all();
}

void LineQueue::note_presence() {
  const std::lock_guard lock(mutex_);
  is_away_ = false;
}

void LineQueue::warn(const Error& warning) {
  const std::lock_guard lock(mutex_);
  keep_warning(warning);
}

void LineQueue::fail(const Error& error) {
  const std::lock_guard lock(mutex_);
  failure_ = error;
  changed_.notify_all();
}

void LineQueue::keep_warning(const Error& warning) {
  warning_ = warning;
  trouble_ = warning.what();
}

void LineQueue::announce() {
  if (observer_) observer_(counts_);
  changed_.notify_all();
}

}  // namespace npu::gst
