#include "compiler/report/html.h"

#include <fmt/format.h>

#include <array>

#include "media/own_files.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

constexpr std::string_view kStyle = R"(
:root { color-scheme: light dark; --ink: #1c2330; --paper: #fff; --line: #d5dae1; --soft: #5b6575;
  --first: #2368b5; --second: #b4500c; --good: #17753a; --bad: #c02626; }
@media (prefers-color-scheme: dark) { :root { --ink: #e4e8ee; --paper: #14181f; --line: #39414e;
  --soft: #9aa5b5; --first: #6aaaf0; --second: #f0a05a; --good: #5fcf88; --bad: #ff7b7b; } }
body { font: 15px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper);
  max-width: 1100px; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere; }
h1 { font-size: 1.5em; } h2 { font-size: 1.15em; margin-top: 2em; }
.verdict { border-left: 5px solid var(--soft); padding: .5em 1em; font-size: 1.1em; }
.verdict.good { border-color: var(--good); } .verdict.bad { border-color: var(--bad); }
.note, figcaption { color: var(--soft); }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; width: 100%; font-size: .9em; }
th, td { padding: .25em .6em; border-bottom: 1px solid var(--line); text-align: right; white-space: nowrap; }
th.text, td.text { text-align: left; white-space: normal; min-width: 8em; }
td.bad { color: var(--bad); font-weight: bold; } tr:target { outline: 2px solid var(--first); }
svg { width: 100%; height: auto; display: block; }
.chart text { fill: var(--soft); font-size: 13px; } .chart .grid { stroke: var(--line); }
.first { color: var(--first); fill: var(--first); } .second { color: var(--second); fill: var(--second); }
.curve { fill: none; stroke: var(--ink); stroke-width: 2; }
.pair { display: grid; grid-template-columns: 1fr 1fr; gap: 1em; margin-bottom: 1em; } figure { margin: 0; }
)";

}  // namespace

std::string escape_html(std::string_view text) {
  constexpr std::string_view kSpecial = "&<>\"'";
  constexpr std::array kEntities = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
  std::string escaped;
  for (const char letter : valid_utf8(text)) {
    if (const std::size_t place = kSpecial.find(letter); place != std::string_view::npos) {
      escaped += kEntities[place];
    } else {
      escaped += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
    }
  }
  return escaped;
}

std::string escape_url(std::string_view path) {
  std::string escaped;
  for (const unsigned char byte : path) {
    const bool is_plain =
        (byte < 0x80 && std::isalnum(byte) != 0) ||
        std::string_view("/._-").find(static_cast<char>(byte)) != std::string_view::npos;
    escaped += is_plain ? fmt::format("{:c}", byte) : fmt::format("%{:02X}", byte);
  }
  return escaped;
}

std::string make_page(std::string_view title, std::string_view body) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="generator" content="{3}">
<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">
<title>{0}</title><style>{1}</style></head>
<body><h1>{0}</h1>
{2}</body></html>
)",
                     escape_html(title), kStyle, body, kOwnFileMark);
}

}  // namespace npu
