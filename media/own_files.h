// Tells the files that gst-npu has written, and so may replace, from the user's own.
#pragma once

#include <filesystem>
#include <string_view>

namespace npu {

/// Every picture, archive, page and trace that is written has this near its start or its end.
inline constexpr std::string_view kOwnFileMark = "written by gst-npu";

/// Whether writing there loses nothing of the user's: there is no file, or it is empty, a device,
/// or has the mark.
bool may_replace(const std::filesystem::path& path);

/// Throws unless may_replace(). `option` is the one that names the file.
void require_replaceable(const std::filesystem::path& path, std::string_view option);

}  // namespace npu
