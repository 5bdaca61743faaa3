// Our elements in a GstHarness, with the toy detector.
#pragma once

#include <gst/check/gstharness.h>
#include <gst/video/video.h>

#include <memory>
#include <string>
#include <vector>

#include "runtime/preprocess/frame.h"
#include "tests/support/helpers.h"
#include "tests/support/models.h"

namespace npu::test {

using Buffer = std::unique_ptr<GstBuffer, void (*)(GstBuffer*)>;

struct Patch {
  Rectangle area;
  bool is_blue = false;  ///< Else red.
};

struct Region {
  std::string label;
  Rectangle area;

  bool operator==(const Region&) const = default;
};

std::ostream& operator<<(std::ostream& out, const Region& region);

/// By position.
std::vector<Region> regions_of(const Buffer& buffer);
std::string bytes_of(const Buffer& buffer);

class Rig {
 public:
  /// Elements as gst-launch-1.0 takes them, with MODEL for the model's path.
  explicit Rig(std::string elements, const Model& model = toy_detector());
  ~Rig();
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;

  /// `more` are further fields of the caps.
  void set_format(const std::string& format, int width, int height, const std::string& more = "");

  /// Black with patches, converted by GStreamer, with `padding` more pixels in each row's stride.
  Buffer make_frame(const std::vector<Patch>& patches, unsigned padding = 0);
  /// Null where the elements refuse it.
  Buffer push(Buffer buffer);
  Buffer push(const std::vector<Patch>& patches) { return push(make_frame(patches)); }
  /// With this timestamp.
  Buffer push_at(GstClockTime time, const std::vector<Patch>& patches);
  void tag_orientation(const char* value);
  void end_stream();
  /// As a seek does.
  void flush();

  [[nodiscard]] GstHarness* harness() const { return harness_; }
  [[nodiscard]] const GstVideoInfo& info() const { return info_; }
  /// `element` is a name, or a kind.
  [[nodiscard]] double statistic(const char* element, const char* field) const;

  void set(const char* element, const char* property, const std::string& value);
  /// The text of the next message of this type, or the "json" or the fields of an element's. Empty
  /// for none.
  std::string next_message(GstMessageType type);

  TemporaryFolder folder;
  std::pair<GQuark, int> last_code;  ///< The domain and the code of that message.

 private:
  GstHarness* harness_;
  GstBus* bus_;
  GstVideoInfo info_{};
};

}  // namespace npu::test
