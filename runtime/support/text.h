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

/// Whether `word` is not `meant`, but within two slips of the keyboard of it.
bool is_misspelling(std::string_view word, std::string_view meant);

/// Of the files that people write by hand: labels, scripts and targets.
inline constexpr std::size_t kMaxTextBytes = std::size_t{16} << 20;

/// A file without its byte-order mark, and in UTF-8 if that says UTF-16.
std::string read_text(const std::filesystem::path& path, std::string_view role,
                      std::size_t most_bytes = kMaxTextBytes);

/// Its trimmed lines, the blank ones too. Throws unless they are text.
std::vector<std::string> read_lines(const std::filesystem::path& path, std::string_view role,
                                    std::size_t most_bytes = kMaxTextBytes);

}  // namespace npu
