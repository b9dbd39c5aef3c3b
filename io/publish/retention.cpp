#include "io/publish/retention.hpp"

#include <spdlog/spdlog.h>

#include "io/base/ffmpeg.hpp"
#include "io/files/file_names.hpp"

namespace vpipe::io {
namespace {

namespace fs = std::filesystem;

/// Several recordings may share a folder. A checksum of the rest of the pattern keeps their lists apart.
fs::path keep_list_of(const fs::path& pattern) {
  const fs::path folder = fixed_folder(pattern);
  const fs::path whole = name_at(pattern, 0).is_absolute() ? pattern : "." / pattern;
  return folder / (".vpipe-keep-" +
                   checksum_of(whole.lexically_normal().lexically_relative(folder.lexically_normal())));
}

}  // namespace

Retention::Retention(const fs::path& pattern, std::int64_t most_bytes)
    : written_(keep_list_of(pattern)), most_bytes_(most_bytes) {
  prune(0);
  const fs::path folder = fixed_folder(pattern);
  std::error_code error;
  const auto room = static_cast<std::int64_t>(fs::space(folder, error).available) + written_.closed_bytes();
  if (!error && room < most_bytes) {
    spdlog::warn(
        "the disk of {} has room for only {} MB, so it will be full before `keep_bytes` deletes anything",
        folder.string(), room / 1'000'000);
  }
}

void Retention::prune(std::int64_t open_bytes) {
  // The newest stays, even if it alone is too large.
  const auto& segments = written_.entries();
  while (segments.size() > 1 && segments.front().bytes != WrittenFiles::kOpen &&
         written_.closed_bytes() + open_bytes > most_bytes_)
    written_.remove(written_.path_of(segments.front()));
}

}  // namespace vpipe::io
