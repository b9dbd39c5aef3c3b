#include "io/base/ffmpeg_log.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "io/base/ffmpeg.hpp"
#include "vpipe/io/log.hpp"

namespace vpipe::io {
namespace {

std::mutex listeners_mutex;
std::vector<ErrorLogWatcher*> listeners;

thread_local std::string last_logged_error;

/// The HLS, DASH and MXF demuxers skip content with no more than these.
constexpr std::array<std::string_view, 3> kWarningsOfLoss{"Failed to open segment", "Failed to open fragment",
                                                          "edit unit sync lost"};

void on_ffmpeg_log(void* logger, int level, const char* format, std::va_list arguments) noexcept {
  // The chattier levels print whole requests, credentials included.
  if (level > AV_LOG_WARNING) return;
  const std::string_view words = format;
  const auto is_start = [&](std::string_view start) { return words.starts_with(start); };
  if (level <= AV_LOG_ERROR || std::ranges::any_of(kWarningsOfLoss, is_start))
    ErrorLogWatcher::report(logger, false);
  // A packet that is cut short gets only a warning, and a parser then loses its flag.
  if (is_start("Packet corrupt")) ErrorLogWatcher::report(logger, true);
  std::array<char, 4096> buffer{};
  const int length = std::vsnprintf(buffer.data(), buffer.size(), format, arguments);
  // A message that was cut short could end inside a password, which would then look like a host.
  const bool is_whole = length >= 0 && length < static_cast<int>(buffer.size());
  std::string message = is_whole && !words.starts_with("Format not on whitelist")
                            ? without_passwords(buffer.data())
                            : std::string(words.substr(0, words.find_first_of("%'")));
  message.erase(message.find_last_not_of(" .\n") + 1);
  spdlog::debug("FFmpeg: {}", message);
  if (level <= AV_LOG_ERROR) last_logged_error = std::move(message);
}

}  // namespace

ErrorLogWatcher::ErrorLogWatcher(const void* source, bool minds_corrupt_packets)
    : source_(source), minds_corrupt_packets_(minds_corrupt_packets) {
  const std::lock_guard lock(listeners_mutex);
  listeners.push_back(this);
}

ErrorLogWatcher::~ErrorLogWatcher() {
  const std::lock_guard lock(listeners_mutex);
  std::erase(listeners, this);
}

void ErrorLogWatcher::report(const void* logger, bool is_corrupt_packet) {
  if (logger == nullptr) return;
  const bool is_codec = *static_cast<const AVClass* const*>(logger) == avcodec_get_class();
  const void* source = is_codec ? static_cast<const AVCodecContext*>(logger)->opaque : logger;
  const std::lock_guard lock(listeners_mutex);
  for (ErrorLogWatcher* listener : listeners) {
    if (listener->source_ == source && (listener->minds_corrupt_packets_ || !is_corrupt_packet))
      listener->heard_ = true;
  }
}

std::string take_ffmpeg_error() {
  return std::exchange(last_logged_error, {});
}

void capture_ffmpeg_log() {
  av_log_set_callback(on_ffmpeg_log);
}

}  // namespace vpipe::io
