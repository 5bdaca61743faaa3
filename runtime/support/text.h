#pragma once

#include <charconv>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace npu {

/// The same text with U+FFFD in place of every sequence that is not valid UTF-8.
std::string valid_utf8(std::string_view text);

std::string_view trim(std::string_view text);

/// Is empty unless the whole text is one number that the type can hold.
template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
  return failure == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

/// Splits at any of `separators`, trims the pieces, and drops the empty ones.
std::vector<std::string> split(std::string_view text, std::string_view separators);

std::string join(const std::vector<std::string>& pieces, std::string_view separator);

/// How many bytes must be inserted, removed or replaced to turn one text into the other.
std::size_t edit_distance(std::string_view a, std::string_view b);

/// Up to three of the candidates that are spelled most like `word`, the nearest first.
std::vector<std::string> nearest(std::string_view word, const std::vector<std::string>& candidates);

/// Whether `word` is not `meant`, but within two slips of the keyboard of it.
bool is_misspelling(std::string_view word, std::string_view meant);

/// Puts stars in place of whatever may be a password, also in an address that is mistyped.
std::string hide_password(const std::string& location);

/// The largest size of the files that people write by hand: labels, scripts and targets.
inline constexpr std::size_t kMaxTextBytes = std::size_t{16} << 20;

/// Reads a text file as UTF-8. A byte-order mark, which may also say UTF-16, is dropped.
std::string read_text(const std::filesystem::path& path, std::string_view role,
                      std::size_t most_bytes = kMaxTextBytes);

/// Reads a text file's trimmed lines, the blank ones too. Throws unless they are text.
std::vector<std::string> read_lines(const std::filesystem::path& path, std::string_view role,
                                    std::size_t most_bytes = kMaxTextBytes);

}  // namespace npu
