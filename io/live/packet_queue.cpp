#include "io/live/packet_queue.hpp"

#include <utility>

namespace vpipe::io {
namespace {

constexpr std::int64_t kMostBytes = 32 << 20;
constexpr std::size_t kMostPackets = 8192;

}  // namespace

PacketQueue::PacketQueue(std::int64_t longest_wait)
    : longest_wait_(longest_wait), entries_(kMostPackets, kMostBytes) {}

int PacketQueue::push(Owned<AVPacket> packet) {
  auto queue = entries_.lock();
  if (longest_wait_ == kForever) queue.wait_for_room();
  if (queue.is_closed()) return 0;
  const std::int64_t now = now_us();
  int dropped = 0;
  while (!queue.is_empty() && (queue.is_full() || now - queue.front().pushed > longest_wait_)) {
    dropped += drop_oldest(queue);
    dropped += drop_to_key(queue);
  }
  offered_ = true;
  queue.notify();
  awaits_key_ &= !is_key(*packet);
  if (awaits_key_) return dropped + (packet->stream_index == kVideo ? 1 : 0);
  const int bytes = packet->size;
  queue.push_back({std::move(packet), now}, bytes);
  return dropped;
}

Owned<AVPacket> PacketQueue::pop(std::int64_t deadline) {
  auto oldest = entries_.pop(deadline);
  return oldest ? std::move(oldest->packet) : nullptr;
}

/// Returns 1 if the packet was a video frame, and 0 if it was audio.
int PacketQueue::drop_oldest(Entries::Locked& queue) {
  return queue.pop_front().packet->stream_index == kVideo ? 1 : 0;
}

int PacketQueue::drop_to_key(Entries::Locked& queue) {
  int dropped = 0;
  while (!queue.is_empty() && !is_key(*queue.front().packet)) dropped += drop_oldest(queue);
  awaits_key_ = queue.is_empty();
  return dropped;
}

bool PacketQueue::await_offer() {
  auto queue = entries_.lock();
  queue.wait([&] { return offered_; });
  offered_ = false;
  return !queue.is_closed() || !queue.is_empty();
}

int PacketQueue::skip_to_key() {
  auto queue = entries_.lock();
  return drop_to_key(queue);
}

bool PacketQueue::awaits_key() const {
  const auto queue = entries_.lock();
  return awaits_key_;
}

void PacketQueue::stop_awaiting_key() {
  const auto queue = entries_.lock();
  awaits_key_ = false;
}

bool PacketQueue::finished() const {
  const auto queue = entries_.lock();
  return queue.is_closed() && queue.is_empty();
}

}  // namespace vpipe::io
