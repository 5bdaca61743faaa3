#include "compiler/self_calibration/cache.h"

extern "C" {
#include <libavutil/hash.h>
}
#include <sys/file.h>
#include <sys/stat.h>

#include <array>
#include <cstdlib>
#include <set>

#include "runtime/format/binary.h"
#include "runtime/support/descriptor.h"
#include "runtime/support/files.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t kMostCachedBytes = std::uintmax_t{512} << 20;
constexpr std::size_t kKeyLength = 64;

class Digest {
 public:
  Digest() {
    if (av_hash_alloc(&context_, "SHA256") < 0) throw std::bad_alloc();
    av_hash_init(context_);
  }
  ~Digest() { av_hash_freep(&context_); }
  Digest(const Digest&) = delete;
  Digest& operator=(const Digest&) = delete;

  /// The length goes first, so that no two lists of parts run together alike.
  void add(std::string_view part) {
    const std::string length = fmt::format("{}:", part.size());
    for (const std::string_view each : {std::string_view(length), part})
      av_hash_update(context_, reinterpret_cast<const std::uint8_t*>(each.data()), each.size());
  }

  std::string finish() {
    std::array<std::uint8_t, kKeyLength + 1> text{};
    av_hash_final_hex(context_, text.data(), text.size());
    return {text.begin(), text.end() - 1};
  }

 private:
  AVHashContext* context_ = nullptr;
};

/// Is empty where the user has no home.
fs::path find_cache_folder() {
  for (const auto& [variable, below] :
       {std::pair{"XDG_CACHE_HOME", "gst-npu"}, {"HOME", ".cache/gst-npu"}}) {
    const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): we never set it
    if (value != nullptr && value[0] == '/') return fs::path(value) / below;
  }
  return {};
}

void evict_oldest(const fs::path& folder) {
  std::error_code ignored;
  std::multimap<fs::file_time_type, fs::path, std::greater<>> newest_first;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string stem = entry.path().stem().string();
    if (entry.path().extension() == ".npu" && stem.size() == kKeyLength &&
        stem.find_first_not_of("0123456789abcdef") == std::string::npos &&
        entry.is_regular_file(ignored))
      newest_first.emplace(entry.last_write_time(ignored), entry.path());
  }
  std::uintmax_t bytes = 0;
  for (const auto& [time, path] : newest_first) {
    const bool is_newest = bytes == 0;
    bytes += fs::file_size(path, ignored);
    if (bytes > kMostCachedBytes && !is_newest) fs::remove(path, ignored);
  }
}

}  // namespace

std::string make_cache_key(const CompileRequest& request, const std::vector<std::string>& words) {
  const CompileOptions& options = request.options;
  Digest digest;
  digest.add(fmt::format("{} {}", version(), kFormatVersion));
  digest.add(*options.parse.content);
  for (const std::string& word : words) digest.add(word);
  std::vector<fs::path> files = {options.labels, options.script, options.target, options.head};
  if (options.parse.has_folder)
    std::ranges::copy(list_weight_files(request.model, options.parse.content.get()),
                      std::back_inserter(files));
  std::set<fs::path> seen;
  std::error_code ignored;
  for (const fs::path& file : files) {
    if (seen.insert(file).second && fs::is_regular_file(file, ignored))
      digest.add(read_file(file, "file"));
  }
  // Samples may be gigabytes.
  if (!options.calibration.empty()) {
    digest.add(std::to_string(
        fs::last_write_time(options.calibration, ignored).time_since_epoch().count()));
  }
  return digest.finish();
}

std::optional<Compilation> load_cached(const std::string& key) try {
  const fs::path folder = find_cache_folder();
  if (folder.empty()) return std::nullopt;
  const fs::path path = folder / (key + ".npu");
  std::string bytes = read_file(path, "cached binary");
  Model model = parse_binary(bytes, path.string());
  ::utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  return Compilation{std::move(model), std::move(bytes)};
} catch (const Error&) {
  return std::nullopt;
}

void store_cached(const std::string& key, std::string_view binary) {
  const fs::path folder = find_cache_folder();
  if (folder.empty()) throw Error("neither XDG_CACHE_HOME nor HOME is set", "Set one.");
  std::error_code ignored;
  if (fs::create_directories(folder, ignored))
    fs::permissions(folder, fs::perms::owner_all, ignored);
  // Readers need no lock, since a file is renamed into place whole.
  const Descriptor turn(folder, O_RDONLY | O_DIRECTORY);
  if (turn.is_open()) ::flock(turn.number(), LOCK_EX);
  write_file(folder / (key + ".npu"), binary);
  evict_oldest(folder);
}

}  // namespace npu
