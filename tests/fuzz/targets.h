// Each target gives any bytes to a parser of ours. It may throw an Error, and nothing else.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "runtime/support/random.h"

namespace npu::test {

/// The bytes are a binary, whose checksum and size need not be right.
void fuzz_binary(std::string_view bytes);
/// Changes one field of the description or of the schedule.
std::string mutate_binary(std::string_view bytes, Random& random);

/// These read a file in a folder of their own, which also has the files of tests/fuzz/seeds.py.
void fuzz_arrays(const std::filesystem::path& file);
void fuzz_labels(const std::filesystem::path& file);
void fuzz_onnx(const std::filesystem::path& file);
void fuzz_script(const std::filesystem::path& file);
void fuzz_target(const std::filesystem::path& file);

/// Changes, drops or repeats one field of a protobuf message, at any depth, and keeps it readable.
std::string mutate_message(std::string_view message, Random& random);

}  // namespace npu::test
