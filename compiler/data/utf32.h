// NumPy keeps text as UTF-32, and ONNX as UTF-8. Paths are the standard library's one converter
// between them that needs no locale.
#pragma once

#include <algorithm>
#include <filesystem>
#include <string>

#include "runtime/support/text.h"

namespace npu {

inline std::string to_utf8(std::u32string letters) {
  std::ranges::replace_if(
      letters, [](char32_t code) { return code > 0x10FFFF || (code >= 0xD800 && code < 0xE000); },
      U'\uFFFD');
  return std::filesystem::path(letters).string();
}

inline std::u32string to_utf32(const std::string& text) {
  return std::filesystem::path(valid_utf8(text)).u32string();
}

}  // namespace npu
