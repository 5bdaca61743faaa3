#pragma once

#include <filesystem>
#include <optional>

namespace npu {

inline constexpr int kMaxThreads = 256;

/// The number of processors that this process may run on, and that its container's quota pays for.
int available_processors();

/// The tightest quota of the process's control groups and their parents, in processors. `root`
/// holds proc/ and sys/.
std::optional<double> processor_quota(const std::filesystem::path& root);

}  // namespace npu
