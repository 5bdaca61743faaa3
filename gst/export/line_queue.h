#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "runtime/support/error.h"

namespace npu::gst {

/// Each line is counted in exactly one of these.
struct LineCounts {
  std::uint64_t sent = 0;
  std::uint64_t dropped = 0;
  std::uint64_t waiting = 0;  ///< Queued, or on its way.
};

/// npuexport's lines, between the streaming thread and the one that delivers them.
class LineQueue {
 public:
  struct Line {
    std::string text;
    bool has_events = false;
    int attempts = 0;
  };
  /// Texts by topic, of which only the latest matter.
  using States = std::map<std::string, std::string>;
  using Milliseconds = std::chrono::milliseconds;

  /// `observer` hears of every change of the counts, on either thread, until close().
  explicit LineQueue(std::function<void(const LineCounts&)> observer);

  // For the streaming thread.

  /// Never waits. Where too much is waiting, the oldest lines are dropped, and those with events
  /// last.
  void push(Line line);
  /// Replaces all earlier states. Only a broker gets them.
  void set_states(States states);
  /// Blocks until at most `most` lines wait. It gives up when the receiver is away, when it has
  /// taken no line for as long as `patience`, or when `is_cancelled` says so.
  void wait(std::uint64_t most, std::optional<Milliseconds> patience,
            const std::function<bool()>& is_cancelled);
  /// The warning since the last call, if any. Throws the error that has ended the delivery.
  std::optional<Error> take_warning();
  /// What the latest warning said was wrong, whether or not it has been taken. It may be empty.
  [[nodiscard]] std::string trouble() const;
  [[nodiscard]] LineCounts counts() const;
  /// Counts what is still waiting as dropped.
  void close();

  // For the delivering thread.

  /// The caller must then settle() the line that it has taken, or put_back() it.
  std::optional<Line> take(const std::stop_token& stop, Milliseconds patience);
  /// Is empty unless they have changed since the last call.
  std::optional<States> take_states();
  void settle(bool is_sent);
  void put_back(Line line);
  /// Only the first warning of each absence is kept.
  void note_absence(const Error& warning);
  void note_presence();
  void warn(const Error& warning);
  void fail(const Error& error);

 private:
  void announce();
  void keep_warning(const Error& warning);

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::function<void(const LineCounts&)> observer_;
  std::deque<Line> lines_;
  std::optional<States> states_;
  std::size_t bytes_ = 0;
  LineCounts counts_;
  std::optional<Error> warning_;
  std::string trouble_;
  std::optional<Error> failure_;
  bool is_away_ = false;
  bool is_overflowing_ = false;
};

}  // namespace npu::gst
