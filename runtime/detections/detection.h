#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace npu {

struct Box {
  float left = 0;
  float top = 0;
  float right = 0;
  float bottom = 0;

  [[nodiscard]] float width() const { return right - left; }
  [[nodiscard]] float height() const { return bottom - top; }
  [[nodiscard]] bool is_empty() const { return !(width() > 0 && height() > 0); }

  bool operator==(const Box&) const = default;
};

struct Detection {
  int class_id = 0;
  float score = 0;
  Box box;
  int cell = 0;  ///< The head's cell that it was decoded from.

  bool operator==(const Detection& other) const {
    return class_id == other.class_id && score == other.score && box == other.box;
  }
};

/// A class of a cell whose score passes the threshold.
struct Candidate {
  float score;
  std::int32_t cell;
  std::int32_t class_id;
};

/// A candidate that a device has decoded, with its box in the pixels of the model's input.
struct Proposal {
  Candidate candidate;
  Box box;
};

/// A class that has no label goes by its number.
inline std::string label_of(const std::vector<std::string>& labels, int class_id) {
  return class_id >= 0 && class_id < std::ssize(labels) ? labels[class_id]
                                                        : std::to_string(class_id);
}

}  // namespace npu
