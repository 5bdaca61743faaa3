#include "runtime/engine/stream_pool.h"

#include <map>
#include <tuple>

#include "runtime/format/binary.h"
#include "runtime/support/error.h"

namespace npu {

std::shared_ptr<StreamPool> StreamPool::open(std::string_view bytes, std::string_view name,
                                             const EngineOptions& options) {
  using Key = std::tuple<std::size_t, std::size_t, std::string_view, int>;
  static std::mutex mutex;
  static std::map<Key, std::weak_ptr<StreamPool>> pools;

  const Key key{std::hash<std::string_view>()(bytes), bytes.size(),
                find_device(options.device).name, options.count_threads()};
  const std::lock_guard lock(mutex);
  std::erase_if(pools, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<StreamPool> shared = pools[key].lock();
  if (!shared) {
    pools[key] = shared = std::make_shared<StreamPool>(
        std::make_shared<const Model>(parse_binary(bytes, name)), options);
  }
  return shared;
}

/// Where the device has no memory for another stream, the cameras take turns with those it has.
bool StreamPool::add_stream() {
  try {
    if (may_grow_) idle_.push_back(&streams_.emplace_back(engine_));
  } catch (const Error&) {
    may_grow_ = false;
  }
  return may_grow_;
}

Stream* StreamPool::borrow(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto place = line_.emplace(line_.end());
  const bool has_turn = moved_on_.wait(
      lock, stop, [&] { return place == line_.begin() && (!idle_.empty() || add_stream()); });
  line_.erase(place);
  moved_on_.notify_all();
  if (!has_turn) return nullptr;
  Stream* stream = idle_.back();
  idle_.pop_back();
  return stream;
}

void StreamPool::take_turn(const std::stop_token& stop, const std::function<void(Stream&)>& work) {
  const auto give_back = [this](Stream* stream) {
    stream->continue_from(nullptr);
    const std::lock_guard lock(mutex_);
    idle_.push_back(stream);
    moved_on_.notify_all();
  };
  const std::unique_ptr<Stream, decltype(give_back)> stream(borrow(stop), give_back);
  if (stream) work(*stream);
}

}  // namespace npu
