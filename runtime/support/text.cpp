#include "runtime/support/text.h"

#include <fmt/ranges.h>
#include <unistd.h>
#include <utf8.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <sstream>
#include <utility>

#include "runtime/support/error.h"
#include "runtime/support/files.h"

namespace npu {
namespace {

std::string from_utf16(const std::string& bytes, const std::filesystem::path& path,
                       std::string_view role) try {
  std::u16string units(bytes.size() / 2, 0);
  bytes.copy(reinterpret_cast<char*>(units.data()), 2 * units.size());
  return utf8::utf16to8(units);
} catch (const utf8::exception&) {
  throw Error(fmt::format(R"(the {} "{}" is damaged UTF-16)", role, path.string()),
              "Save it as plain text in UTF-8.", Error::Kind::kBadContent);
}

}  // namespace

std::string valid_utf8(std::string_view text) {
  return utf8::replace_invalid(text);
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) + 1 - first);
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(separators), text.size());
    const std::string_view piece = trim(text.substr(0, end));
    if (!piece.empty()) pieces.emplace_back(piece);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  return fmt::format("{}", fmt::join(pieces, separator));
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

std::vector<std::string> nearest(std::string_view word,
                                 const std::vector<std::string>& candidates) {
  constexpr std::size_t kLongestCompared = 256;
  word = word.substr(0, kLongestCompared);
  std::set<std::pair<std::size_t, std::string>> ranked;
  for (const std::string& candidate : candidates) {
    ranked.emplace(edit_distance(word, candidate), candidate);
  }
  std::vector<std::string> best;
  for (const auto& [distance, candidate] : ranked) {
    if (best.size() < 3) best.push_back(candidate);
  }
  return best;
}

bool is_misspelling(std::string_view word, std::string_view meant) {
  return word != meant && word.size() <= meant.size() + 2 && edit_distance(word, meant) <= 2;
}

std::string hide_password(const std::string& location) {
  const std::size_t end = location.rfind('@');
  const std::size_t scheme = location.find(":/");
  const std::size_t colon = location.find(':', scheme < end ? scheme + 1 : 0);
  if (end == std::string::npos || colon > end || location.starts_with('/')) return location;
  return location.substr(0, colon + 1) + "***" + location.substr(end);
}

std::string read_text(const std::filesystem::path& path, std::string_view role,
                      std::size_t most_bytes) {
  std::string text = read_file(path, role, most_bytes);
  if (text.starts_with("\xFE\xFF")) swab(std::string(text).data(), text.data(), std::ssize(text));
  if (text.starts_with("\xFF\xFE")) text = from_utf16(text, path, role);
  if (text.starts_with("\uFEFF")) text.erase(0, 3);
  return text;
}

std::vector<std::string> read_lines(const std::filesystem::path& path, std::string_view role,
                                    std::size_t most_bytes) {
  std::string text = read_text(path, role, most_bytes);
  const char ending = text.find('\n') == std::string::npos ? '\r' : '\n';
  std::istringstream stream(std::move(text));
  std::vector<std::string> lines;
  for (std::string line; std::getline(stream, line, ending);) {
    lines.emplace_back(trim(line));
    const std::string shown = valid_utf8(line);
    if (shown != line || line.find('\0') != std::string::npos) {
      throw Error(fmt::format(R"(the {} "{}" is not UTF-8 text, at "{:.40}")", role, path.string(),
                              shown.c_str()),
                  "Save it as plain text in UTF-8, with one entry a line.");
    }
  }
  return lines;
}

}  // namespace npu
