#include "gst/outlet.h"

#include <cstdio>

#include "runtime/support/files.h"

namespace npu::gst {
namespace {

class FileOutlet final : public Outlet {
 public:
  explicit FileOutlet(std::string path) : path_(std::move(path)) {
    if (path_ != "-") check_writable(path_);
  }

  void write(const std::string& line) override {
    append(line + "\n");
    ++sent_;
  }

  /// A stream with no frames leaves an empty file, and not an earlier run's.
  void finish() override { append(""); }

  [[nodiscard]] Counts counts() const override { return {sent_}; }

 private:
  /// The file is opened only now, so that a pipeline which fails to start leaves it as it was.
  void append(const std::string& text) {
    if (path_ != "-" && !file_) file_.reset(std::fopen(path_.c_str(), "we"));
    std::FILE* target = path_ == "-" ? stdout : file_.get();
    if (target != nullptr && std::fputs(text.c_str(), target) >= 0 && std::fflush(target) == 0)
      return;
    throw Error(fmt::format("cannot write \"{}\": {}", path_, system_message()),
                "Set location to a file in a folder that exists, is writable and has room.");
  }

  std::string path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
  std::uint64_t sent_ = 0;
};

}  // namespace

std::unique_ptr<Outlet> open_outlet(const std::string& location) {
  if (!location.starts_with("mqtt:") && !location.starts_with("mqtts:"))
    return std::make_unique<FileOutlet>(location.empty() ? "-" : location);
#ifdef NPU_HAS_MQTT
  return open_mqtt_outlet(location);
#else
  throw Error("this build of npuexport has no MQTT",
              "Install libmosquitto-dev, and build again with -Dmqtt=enabled.");
#endif
}

}  // namespace npu::gst
