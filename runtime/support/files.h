#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace npu {

/// The most that protobuf parses, and so the most that any file read whole may hold.
inline constexpr std::size_t kMaxFileBytes = (std::size_t{1} << 31) - 1;

/// Reads a whole file. `role` names it in errors: "model", "label file".
std::string read_file(const std::filesystem::path& path, std::string_view role,
                      std::size_t most_bytes = kMaxFileBytes);

/// Writes a file whole or not at all: an earlier file survives a failure or an interrupt.
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// Whether the path is a device or a pipe, such as /dev/null, which a regular file must not
/// replace.
bool is_stream(const std::filesystem::path& path);

/// Fails now, and not after a long job, where write_file() is sure to fail.
void check_writable(const std::filesystem::path& path);

/// The system's words for the current errno.
std::string system_message();

}  // namespace npu
