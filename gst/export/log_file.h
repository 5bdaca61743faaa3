#pragma once

#include <optional>
#include <string>

#include "runtime/support/descriptor.h"

namespace npu::gst {

/// A file of whole lines. Other exporters may write to it too, and logrotate may move or empty it.
class LogFile {
 public:
  /// Throws where the file cannot be written, or holds something else than JSON Lines.
  static void check(const std::string& path);

  /// "-" is standard output. Unless it `appends`, it empties a file that no other exporter has
  /// open.
  LogFile(std::string path, bool appends);

  /// Adds the line break. A line that does not fit leaves nothing of itself in a file.
  void write(const std::string& line);

 private:
  void open_regular(bool appends);
  void follow_rotation();

  std::string path_;
  bool is_regular_;
  std::optional<Descriptor> file_;
};

}  // namespace npu::gst
