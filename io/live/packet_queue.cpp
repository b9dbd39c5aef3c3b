#include "io/live/packet_queue.hpp"

#include <utility>

namespace vpipe::io {
namespace {

constexpr std::int64_t kMostBytes = 32 << 20;
constexpr std::size_t kMostPackets = 8192;

}  // namespace

int PacketQueue::push(Owned<AVPacket> packet) {
  const auto is_full = [&] { return bytes_ > kMostBytes || entries_.size() >= kMostPackets; };
  std::unique_lock lock(mutex_);
  if (longest_wait_ == kForever) changed_.wait(lock, [&] { return closed_ || !is_full(); });
  if (closed_) return 0;
  const std::int64_t now = now_us();
  int dropped = 0;
  while (!entries_.empty() && (is_full() || now - entries_.front().pushed > longest_wait_)) {
    dropped += take_oldest()->stream_index == kVideo ? 1 : 0;
    dropped += drop_to_key();
  }
  offered_ = true;
  changed_.notify_all();
  awaits_key_ &= !is_key(*packet);
  if (awaits_key_) return dropped + (packet->stream_index == kVideo ? 1 : 0);
  bytes_ += packet->size;
  entries_.push_back({std::move(packet), now});
  return dropped;
}

Owned<AVPacket> PacketQueue::pop(std::int64_t deadline) {
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, time_point_of(deadline), [&] { return closed_ || !entries_.empty(); });
  if (entries_.empty()) return nullptr;
  changed_.notify_all();
  return take_oldest();
}

Owned<AVPacket> PacketQueue::take_oldest() {
  Owned<AVPacket> packet = std::move(entries_.front().packet);
  entries_.pop_front();
  bytes_ -= packet->size;
  return packet;
}

int PacketQueue::drop_to_key() {
  int dropped = 0;
  while (!entries_.empty() && !is_key(*entries_.front().packet))
    dropped += take_oldest()->stream_index == kVideo ? 1 : 0;
  awaits_key_ = entries_.empty();
  return dropped;
}

bool PacketQueue::await_offer() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return closed_ || offered_; });
  offered_ = false;
  return !closed_ || !entries_.empty();
}

int PacketQueue::skip_to_key() {
  const std::lock_guard lock(mutex_);
  return drop_to_key();
}

bool PacketQueue::awaits_key() const {
  const std::lock_guard lock(mutex_);
  return awaits_key_;
}

void PacketQueue::stop_awaiting_key() {
  const std::lock_guard lock(mutex_);
  awaits_key_ = false;
}

void PacketQueue::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  changed_.notify_all();
}

bool PacketQueue::finished() const {
  const std::lock_guard lock(mutex_);
  return closed_ && entries_.empty();
}

}  // namespace vpipe::io
