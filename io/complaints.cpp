#include "io/complaints.hpp"

#include <mutex>
#include <vector>

#include "io/ffmpeg.hpp"

namespace vpipe::io {
namespace {

std::mutex listeners_mutex;
std::vector<Complaints*> listeners;

}  // namespace

Complaints::Complaints(const void* source, bool minds_corrupt_packets)
    : source_(source), minds_corrupt_packets_(minds_corrupt_packets) {
  const std::lock_guard lock(listeners_mutex);
  listeners.push_back(this);
}

Complaints::~Complaints() {
  const std::lock_guard lock(listeners_mutex);
  std::erase(listeners, this);
}

void Complaints::report(const void* logger, bool is_corrupt_packet) {
  if (logger == nullptr) return;
  const bool is_codec = *static_cast<const AVClass* const*>(logger) == avcodec_get_class();
  const void* source = is_codec ? static_cast<const AVCodecContext*>(logger)->opaque : logger;
  const std::lock_guard lock(listeners_mutex);
  for (Complaints* listener : listeners) {
    if (listener->source_ == source && (listener->minds_corrupt_packets_ || !is_corrupt_packet))
      listener->heard_ = true;
  }
}

}  // namespace vpipe::io
