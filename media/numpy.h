// NumPy's .npy and .npz files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "runtime/format/array.h"

namespace npu {

/// One array of a file, read from front to back, so that a stack need never be in memory whole.
class ArrayReader {
 public:
  /// Fills the buffer with the next bytes, and returns whether there were enough.
  using Source = std::function<bool(std::uint8_t* buffer, std::size_t size)>;

  /// Reads the header. `name` stands for the array in errors.
  ArrayReader(Source source, std::string name);
  /// Reads numbers from memory that outlives the reader.
  ArrayReader(const ArrayView& array, std::string name);

  [[nodiscard]] ElementType type() const { return type_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }

  /// The next elements, as an array of the given shape.
  Array read(const Shape& part);

 private:
  void read_header();
  void read_bytes(std::uint8_t* buffer, std::size_t size);
  void undo_column_major();

  Source source_;
  std::string name_;
  ElementType type_ = ElementType::kFloat32;
  Shape shape_;
  std::size_t item_size_ = 0;
  bool is_big_endian_ = false;
};

/// The arrays of a .npz by name, or that of a .npy under the empty name.
std::map<std::string, ArrayReader> open_arrays(const std::filesystem::path& path);

std::map<std::string, ArrayReader> open_archive(const std::filesystem::path& path);

void write_npz(const std::filesystem::path& path, const NamedArrays& arrays);

}  // namespace npu
