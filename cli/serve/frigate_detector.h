// The messages of Frigate's zmq detector, apart from their transport. docs/frigate.md has them.
#pragma once

#include <list>
#include <map>

#include "cli/commands.h"
#include "runtime/engine/model_source.h"
#include "runtime/heads/detector.h"
#include "runtime/support/json.h"

namespace npu::cli {

inline constexpr std::size_t kLargestServedModel = std::size_t{256} << 20;

class FrigateDetector {
 public:
  struct Client {
    int connection;
    std::string address;
  };

  /// Opens the model that the arguments name, if they name one.
  FrigateDetector(const RunArguments& arguments, Console& console);

  /// Any message gets an answer. That to a bad one is JSON with an "error".
  std::string answer(const Client& client, std::span<const std::string_view> parts);

  /// For a connection that has ended, whose number may be given again.
  void forget(int connection) { connections_.erase(connection); }

 private:
  struct Served {
    std::string address;  ///< Of the client that has sent it, whose name for it is its own.
    std::string name;
    ModelSource source;
    std::optional<Stage> stage{};
    std::optional<Detector> detector{};
  };
  struct Connection {
    std::optional<std::string> name;  ///< Of the model that it has asked for or sent.
    bool has_sent = false;
    bool uses_own_model = false;  ///< The server's.
  };

  [[nodiscard]] Served open(const ModelFile& file, const std::string& address) const;
  Json check_model(const Client& client, const std::string& name);
  Json take_model(const Client& client, const std::string& name, std::string_view bytes);
  Served* find_sent(const std::string& address, const std::optional<std::string>& name);
  Served& choose_model(const Client& client);
  std::string detect(Served& served, const Json& header, std::string_view bytes);
  void report(Served& served);
  void complain(const Error& error);

  const RunArguments& arguments_;
  Console& console_;
  std::list<Served> own_;   ///< The command line's, if any.
  std::list<Served> sent_;  ///< The most recently used first.
  std::map<int, Connection> connections_;
  Results results_;
  std::chrono::steady_clock::time_point quiet_until_;
  std::int64_t unlogged_ = 0;
  std::chrono::steady_clock::time_point last_stall_;
};

}  // namespace npu::cli
