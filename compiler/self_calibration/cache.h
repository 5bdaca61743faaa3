// Binaries that ONNX models have been compiled to, under $XDG_CACHE_HOME/gst-npu.
#pragma once

#include "compiler/compile.h"

namespace npu {

/// A SHA-256 of the version, the options' words, the model, and the files that either names. The
/// request must hold the model's content.
std::string make_cache_key(const CompileRequest& request, const std::vector<std::string>& words);

/// Is empty where there is none, or it is damaged.
std::optional<Compilation> load_cached(const std::string& key);

/// Also removes the binaries that were used longest ago, beyond the cache's size. Throws where the
/// cache cannot be written.
void store_cached(const std::string& key, std::string_view binary);

}  // namespace npu
