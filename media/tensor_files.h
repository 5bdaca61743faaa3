// Files of numbers as a model's inputs.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "media/numpy.h"
#include "runtime/format/model.h"

namespace npu {

/// What a model takes.
struct InputSpec {
  std::vector<Port> ports;
  std::optional<Preprocessing> picture;
};

/// The samples of a .npy or .npz file: one, or a stack along the first axis.
class SampleFile {
 public:
  /// The spec must outlive this object. `name` stands for the arrays in messages.
  SampleFile(std::map<std::string, ArrayReader> found, std::string name, const InputSpec& spec);
  SampleFile(const std::filesystem::path& path, const InputSpec& spec)
      : SampleFile(open_arrays(path), path.string(), spec) {}

  [[nodiscard]] std::int64_t count() const { return count_; }
  /// The next sample, in the ports' shapes and working types.
  NamedArrays read();

  /// What had to be assumed of the samples read so far. Empty where they were just what the model
  /// takes.
  [[nodiscard]] const std::string& assumption() const { return assumption_; }
  /// Whether those held a picture's pixels, which have been normalised.
  [[nodiscard]] bool held_pixels() const { return held_pixels_; }

 private:
  void check_shape(const Port& port, const ArrayReader& reader);
  Array read_picture(ArrayReader& reader, const Preprocessing& steps);

  std::string name_;
  const InputSpec& spec_;
  std::map<std::string, ArrayReader> readers_;  ///< By input.
  std::int64_t count_ = 0;
  bool has_other_layout_ = false;
  bool held_pixels_ = false;
  std::string assumption_;
};

/// Reads a frame with no header, at the model's size and with interleaved channels, normalised.
NamedArrays read_raw_frame(const std::filesystem::path& path, const InputSpec& spec);

}  // namespace npu
