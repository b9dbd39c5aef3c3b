#include "io/publish/retention.hpp"

#include <spdlog/spdlog.h>

#include <chrono>
#include <condition_variable>
#include <vector>

#include "io/base/ffmpeg.hpp"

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

Retention::Retention(const fs::path& pattern, const PublishOptions& options)
    : most_bytes_(options.keep_bytes), most_seconds_(options.keep_s), written_(keep_list_of(pattern)) {
  if (most_seconds_) expire();
  prune(0);
  const fs::path folder = fixed_folder(pattern);
  std::error_code error;
  const auto room = static_cast<std::int64_t>(fs::space(folder, error).available) + written_.closed_bytes();
  if (!error && most_bytes_ && room < *most_bytes_) {
    spdlog::warn(
        "the disk of {} has room for only {} MB, so it will be full before `keep_bytes` deletes anything",
        folder.string(), room / 1'000'000);
  }
  if (most_seconds_) watcher_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

NewFile Retention::create(const fs::path& name, int first_number) {
  const std::lock_guard lock(mutex_);
  return create_new_file(name, first_number);
}

void Retention::record(const fs::path& file, bool is_open) {
  const std::lock_guard lock(mutex_);
  written_.record(file, is_open);
}

void Retention::forget(const fs::path& file) {
  const std::lock_guard lock(mutex_);
  written_.forget(file);
}

void Retention::prune(std::int64_t open_bytes) {
  const std::lock_guard lock(mutex_);
  // The newest stays, even if it alone is too large.
  const auto& segments = written_.entries();
  while (most_bytes_ && segments.size() > 1 && segments.front().bytes != WrittenFiles::kOpen &&
         written_.closed_bytes() + open_bytes > *most_bytes_)
    written_.remove(written_.path_of(segments.front()));
}

/// It looks at every segment, since one that a wrong clock dated in the future must not shield those after
/// it.
void Retention::expire() {
  const std::lock_guard lock(mutex_);
  // Seconds of floating point span any two dates, which a file's nanoseconds do not.
  const auto seconds_at = [](fs::file_time_type time) {
    return std::chrono::duration<double>(time.time_since_epoch()).count();
  };
  const double oldest = seconds_at(fs::file_time_type::clock::now()) - *most_seconds_;
  std::vector<fs::path> expired;
  for (const WrittenFiles::Entry& segment : written_.entries()) {
    if (segment.bytes != WrittenFiles::kOpen && seconds_at(segment.modified) < oldest)
      expired.push_back(written_.path_of(segment));
  }
  for (const fs::path& file : expired) written_.remove(file);
}

void Retention::watch(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stopped;
  while (!stopped.wait_for(lock, stop, std::chrono::seconds(1), [&] { return stop.stop_requested(); })) {
    try {
      expire();
    } catch (const std::exception& error) {
      spdlog::warn("cannot delete old segments: {}", error.what());
    }
  }
}

}  // namespace vpipe::io
