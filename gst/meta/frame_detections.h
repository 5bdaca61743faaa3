// A frame's boxes, as the elements after npunms read and write them.
#pragma once

#include <gst/video/video.h>

#include <map>
#include <vector>

#include "runtime/detections/annotation.h"
#include "runtime/detections/event.h"

namespace npu::gst {

/// What one npunms looks for, and what it has found in a frame.
struct Search {
  struct Classes {
    std::vector<std::string> labels;
    std::optional<int> count;
    std::vector<int> only;  ///< Empty for all.
  };

  std::shared_ptr<const Classes> classes;  ///< Null while the model is not known.
  bool is_fresh = false;                   ///< Whether the frame brings a result.
  std::optional<std::uint64_t> source_pts{};
  std::vector<Detection> found{};  ///< Also the weak boxes.

  /// The classes that are looked for and have this label or number.
  [[nodiscard]] std::vector<int> find_classes(const std::string& word) const;
};

/// Whether a list of labels or numbers has the box's class.
bool is_listed(const Annotation& box, const std::vector<std::string>& words);

/// The first of the words that no npunms looks for. Empty too while that is not known.
std::optional<std::string> find_unknown_class(const std::vector<Search>& searches,
                                              const std::vector<std::string>& words);

/// A frame's boxes, in the pixels of the visible picture.
struct FrameDetections {
  /// One for each region of interest, whichever element added it. Boxes from our elements keep
  /// their fractions of a pixel unless another element has moved them.
  std::vector<Annotation> boxes;
  std::vector<Detection> weak;  ///< Boxes below their score threshold, only for nputrack.
  bool is_decoded = false;      ///< Whether one of our elements has written the detections.
  bool is_inferred = false;
  std::optional<std::uint64_t> source_pts;  ///< Set where the boxes are from an earlier frame.
  std::vector<Search> searches{};
  /// nputrack's identities that are in sight or may come back, each with its first box.
  std::optional<std::map<int, Box>> remembered{};
  std::vector<VideoEvent> events{};
  std::vector<Boundary> boundaries{};
};

/// Throws for a frame whose tensors nothing has decoded, which would pass for one without boxes.
void require_decoded(GstBuffer* buffer, const char* element);

/// The visible picture, for a reader that has no caps.
Rectangle picture_of_detections(GstBuffer* buffer);

/// The buffer must be writable, since regions that share an id are given unique ones.
FrameDetections read_detections(GstBuffer* buffer, const Rectangle& picture);

/// Updates the regions of interest and the analytics meta. A box without an id is new.
void write_detections(GstElement* element, GstBuffer* buffer, FrameDetections detections,
                      const Rectangle& picture);

}  // namespace npu::gst
