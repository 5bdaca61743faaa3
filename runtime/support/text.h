#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace npu {

/// The same text with U+FFFD in place of every byte that is not part of valid UTF-8.
std::string valid_utf8(std::string_view text);

std::string_view trim(std::string_view text);

/// Splits at any of `separators`, trims the pieces, and drops the empty ones.
std::vector<std::string> split(std::string_view text, std::string_view separators);

std::string join(const std::vector<std::string>& pieces, std::string_view separator);

/// Up to three of the candidates that are spelled most like `word`, the nearest first.
std::vector<std::string> nearest(std::string_view word, const std::vector<std::string>& candidates);

/// The trimmed, non-blank lines of a file in UTF-8, or in UTF-16 with a byte-order mark.
std::vector<std::string> read_lines(const std::filesystem::path& path, std::string_view role);

}  // namespace npu
