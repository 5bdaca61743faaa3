#include <csignal>
#include <cstring>
#include <zmq.hpp>

#include "cli/serve/frigate_detector.h"
#include "runtime/support/interrupts.h"

namespace npu::cli {
namespace {

volatile std::sig_atomic_t is_interrupted = 0;

void listen_at(zmq::socket_t& socket, const std::string& endpoint) {
  const char* advice =
      "Give a free one with --endpoint, as tcp://127.0.0.1:5555 or ipc:///run/npu/detector.";
  // ZeroMQ removes whatever has a socket's name.
  std::error_code ignored;
  if (const std::string scheme = "ipc://"; endpoint.starts_with(scheme)) {
    const auto status = std::filesystem::symlink_status(endpoint.substr(scheme.size()), ignored);
    if (std::filesystem::exists(status) && !std::filesystem::is_socket(status))
      throw Error(fmt::format("{} is a file, and no socket", endpoint), advice);
  }
  try {
    socket.bind(endpoint);
  } catch (const zmq::error_t& error) {
    throw Error(fmt::format("cannot listen at {}: {}", endpoint, error.what()), advice);
  }
}

/// An event is a number of 16 bits, the connection's descriptor, and then a part with the endpoint.
void follow_connections(zmq::socket_t& monitor, FrigateDetector& detector) {
  for (zmq::message_t event; monitor.recv(event, zmq::recv_flags::dontwait);) {
    std::int32_t descriptor = 0;
    std::memcpy(&descriptor, event.data<char>() + sizeof(std::uint16_t), sizeof descriptor);
    detector.forget(descriptor);
    static_cast<void>(monitor.recv(event));
  }
}

void answer_one(zmq::socket_t& socket, zmq::socket_t& monitor, FrigateDetector& detector) {
  // The third part is only for the detector to refuse.
  std::array<zmq::message_t, 3> parts;
  if (!socket.recv(parts[0], zmq::recv_flags::dontwait)) return;
  std::size_t count = 1;
  while (socket.get(zmq::sockopt::rcvmore) != 0) {
    count = std::min(count + 1, parts.size());
    static_cast<void>(socket.recv(parts[count - 1]));
  }
  // The sender's descriptor may have been another connection's a moment ago.
  follow_connections(monitor, detector);
  const char* address = zmq_msg_gets(parts[0].handle(), "Peer-Address");
  std::string peer = address == nullptr ? "" : address;
  // A local socket's address ends with the sender's process.
  if (peer.starts_with("localhost:")) peer.erase(peer.rfind(':'));
  std::vector<std::string_view> views(count);
  std::transform(parts.begin(), parts.begin() + count, views.begin(),
                 [](const zmq::message_t& part) { return part.to_string_view(); });
  const std::string answer =
      detector.answer({zmq_msg_get(parts[0].handle(), ZMQ_SRCFD), peer}, views);
  socket.send(zmq::buffer(answer));
}

}  // namespace

ExitStatus serve_command(const RunArguments& arguments, Console& console) {
  zmq::context_t context;
  zmq::socket_t socket(context, zmq::socket_type::rep);
  zmq::socket_t monitor(context, zmq::socket_type::pair);
  socket.set(zmq::sockopt::linger, 0);
  socket.set(zmq::sockopt::ipv6, arguments.endpoint.find('[') != std::string::npos);
  // A client has one request at a time. One that is a little too large still gets its error.
  socket.set(zmq::sockopt::rcvhwm, 2);
  socket.set(zmq::sockopt::maxmsgsize, static_cast<std::int64_t>(2 * kLargestServedModel));
  socket.set(zmq::sockopt::tcp_keepalive, 1);
  monitor.set(zmq::sockopt::rcvhwm, 0);
  constexpr const char* kMonitor = "inproc://connections";
  zmq_socket_monitor(socket.handle(), kMonitor, ZMQ_EVENT_ACCEPTED | ZMQ_EVENT_DISCONNECTED);
  monitor.connect(kMonitor);
  listen_at(socket, arguments.endpoint);

  FrigateDetector detector(arguments, console);
  for (const int signal : {SIGINT, SIGTERM})
    static_cast<void>(std::signal(signal, [](int /*signal*/) { is_interrupted = 1; }));
  console.inform("listening at " + socket.get(zmq::sockopt::last_endpoint));
  while (is_interrupted == 0) {
    std::array<zmq_pollitem_t, 2> items = {
        {{socket.handle(), 0, ZMQ_POLLIN, 0}, {monitor.handle(), 0, ZMQ_POLLIN, 0}}};
    constexpr int kPollMilliseconds = 200;
    zmq_poll(items.data(), items.size(), kPollMilliseconds);
    const HeldInterrupts held;
    follow_connections(monitor, detector);
    answer_one(socket, monitor, detector);
  }
  zmq_socket_monitor(socket.handle(), nullptr, 0);
  return kDone;
}

}  // namespace npu::cli
