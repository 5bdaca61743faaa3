#pragma once

#include <string>
#include <string_view>

namespace npu {

/// Escapes any bytes for the text of an element or of a quoted attribute.
std::string escape_html(std::string_view text);

/// Turns a relative path into a URL that may stand in a quoted attribute.
std::string escape_url(std::string_view path);

/// Wraps the markup `body` in a whole page.
std::string make_page(std::string_view title, std::string_view body);

}  // namespace npu
