#pragma once

#include <string>
#include <string_view>

namespace npu {

/// Any bytes as the text of an element or of a quoted attribute.
std::string escape_html(std::string_view text);

/// A relative path as a URL that may stand in a quoted attribute.
std::string escape_url(std::string_view path);

/// A whole page. `body` is markup.
std::string make_page(std::string_view title, std::string_view body);

}  // namespace npu
