#include <utf8.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>
#include <memory>
#include <utility>

#include "media/numpy.h"
#include "runtime/format/tensor.h"
#include "runtime/format/validate.h"
#include "runtime/support/error.h"
#include "runtime/support/files.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

constexpr const char* kSaveAgain =
    "Save it again with numpy.save or numpy.savez, as plain numbers.";

/// What follows a key of the header's dictionary, up to one of the closing characters.
std::string_view header_field(std::string_view header, std::string_view key, const char* closing) {
  const std::size_t found = header.find(key);
  if (found == std::string_view::npos) return {};
  header.remove_prefix(std::min(header.find(':', found), header.size() - 1) + 1);
  return trim(header.substr(0, header.find_first_of(closing)));
}

/// Returns −1 for text that is no number.
std::int64_t header_number(std::string_view text) {
  std::int64_t number = -1;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

}  // namespace

ArrayReader::ArrayReader(Source source, std::string name)
    : source_(std::move(source)), name_(std::move(name)) {
  read_header();
}

ArrayReader::ArrayReader(const ArrayView& array, std::string name)
    : source_([next = array.bytes](std::uint8_t* buffer, std::size_t size) mutable {
        next = std::ranges::copy_n(next, static_cast<std::ptrdiff_t>(size), buffer).in;
        return true;
      }),
      name_(std::move(name)),
      type_(array.type),
      shape_(array.shape.begin(), array.shape.end()) {}

void ArrayReader::read_bytes(std::uint8_t* buffer, std::size_t size) {
  if (size == 0 || source_(buffer, size)) return;
  throw Error(fmt::format("\"{}\" is empty, cut off or damaged", name_), kSaveAgain);
}

void ArrayReader::read_header() {
  std::array<std::uint8_t, 12> start{};
  read_bytes(start.data(), 10);
  if (std::string_view(reinterpret_cast<const char*>(start.data()), 6) != "\x93NUMPY") {
    throw Error(fmt::format("\"{}\" is not a NumPy array", name_), kSaveAgain);
  }
  if (start[6] > 1) read_bytes(&start[10], 2);
  std::string header(start[8] + 256 * start[9], '\0');
  read_bytes(reinterpret_cast<std::uint8_t*>(header.data()), header.size());

  // As '<f4', with its quotes.
  const std::string_view code = header_field(header, "'descr'", ",}");
  const std::int64_t size = code.size() > 4 ? header_number(code.substr(3)) : -1;
  const auto found = std::ranges::find_if(element_types(), [&](const ElementTraits& each) {
    return size >= 0 && each.kind == code[2] &&
           (each.kind == 'U' ? size < 1 << 20 : each.size == size);
  });
  if (found == element_types().end() || start[10] + start[11] != 0) {
    throw Error(fmt::format("\"{}\" holds elements of the type {}", name_, valid_utf8(code)),
                kSaveAgain);
  }
  type_ = found->type;
  item_size_ = type_ == ElementType::kString ? 4 * size : size;
  is_big_endian_ = code[1] == '>';
  for (const std::string& side : split(header_field(header, "'shape'", ")"), "(,")) {
    shape_.push_back(header_number(side));
    if (shape_.back() < 0)
      throw Error(fmt::format("\"{}\" has a damaged header", name_), kSaveAgain);
  }
  if (header_field(header, "'fortran_order'", ",}") == "True" && shape_.size() > 1)
    undo_column_major();
}

/// Samples are not contiguous in a file in Fortran order, so it is read whole.
void ArrayReader::undo_column_major() {
  // An empty array has no order, and its other sizes may be too large to multiply.
  if (count_elements(shape_) == 0) return;
  if (count_elements(shape_) > kMaxElements || type_ == ElementType::kString) {
    throw Error(fmt::format("\"{}\" is too large to read in Fortran order", name_),
                "Save numpy.ascontiguousarray of it.");
  }
  // In parts, so that a header which promises too much takes no memory for it.
  constexpr std::size_t kPart = 1 << 20;
  const auto bytes = std::make_shared<std::vector<std::uint8_t>>();
  for (std::size_t left = count_elements(shape_) * item_size_; left > 0;) {
    const std::size_t part = std::min(left, kPart);
    bytes->resize(bytes->size() + part);
    read_bytes(&*(bytes->end() - static_cast<std::ptrdiff_t>(part)), part);
    left -= part;
  }
  View view = dense_view(0, {shape_.rbegin(), shape_.rend()});
  std::ranges::reverse(view.axes);
  source_ = [bytes, view, size = item_size_, next = std::int64_t{0}](std::uint8_t* buffer,
                                                                     std::size_t count) mutable {
    for (std::size_t done = 0; done < count; done += size, ++next) {
      const std::int64_t position =
          view.row_offset(next / view.channels()) + view.axes.back().at(next % view.channels());
      std::copy_n(&(*bytes)[position * size], size, buffer + done);
    }
    return true;
  };
}

Array ArrayReader::read(const Shape& part) {
  if (count_elements(part) > kMaxElements) {
    throw Error(fmt::format("\"{}\" has the shape {}, which is more than 2^28 elements", name_,
                            to_string(part)),
                "Give one sample of what the model takes.");
  }
  Array array(type_, part);
  read_bytes(array.bytes.data(), array.bytes.size());
  for (std::size_t i = 0; is_big_endian_ && i < array.bytes.size(); i += item_size_) {
    std::reverse(&array.bytes[i], &array.bytes[i] + item_size_);
  }
  for (std::string& text : array.strings) {
    std::u32string letters(item_size_ / 4, 0);
    read_bytes(reinterpret_cast<std::uint8_t*>(letters.data()), item_size_);
    try {
      text = utf8::utf32to8(letters.substr(0, letters.find(U'\0')));
    } catch (const utf8::exception&) {
      throw Error(fmt::format("\"{}\" holds a string that is not Unicode", name_), kSaveAgain);
    }
  }
  return array;
}

std::map<std::string, ArrayReader> open_arrays(const std::filesystem::path& path) {
  const auto file = std::make_shared<std::ifstream>(path, std::ios::binary);
  if (!*file) {
    throw Error(fmt::format("cannot read \"{}\": {}", path.string(), system_message()),
                "Check the path, and that it names a file that you may read.");
  }
  if (file->peek() == 'P') return open_archive(path);
  const auto source = [file](std::uint8_t* buffer, std::size_t size) {
    return file->read(reinterpret_cast<char*>(buffer), static_cast<std::streamsize>(size)).good();
  };
  return {{"", ArrayReader(source, path.string())}};
}

}  // namespace npu
