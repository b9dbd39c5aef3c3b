#pragma once

#include <cstdint>

#include "io/base/bounded_queue.hpp"
#include "io/base/ffmpeg.hpp"
#include "io/base/time.hpp"

namespace vpipe::io {

// A live packet's `stream_index`.
inline constexpr int kVideo = 0;
inline constexpr int kAudio = 1;

[[nodiscard]] inline bool is_key(const AVPacket& packet) {
  return packet.stream_index == kVideo && (packet.flags & AV_PKT_FLAG_KEY) != 0;
}

/// Hands coded packets to a thread that may fall behind. What has waited too long is dropped up to a key
/// frame, so what comes out always decodes. Any thread may call it.
class PacketQueue {
 public:
  /// With a `longest_wait` of `kForever` nothing is dropped, and `push` waits for room.
  explicit PacketQueue(std::int64_t longest_wait);

  /// Returns how many frames it has dropped.
  int push(Owned<AVPacket> packet);

  /// Blocks for the oldest packet. Returns null at `deadline`, or once the queue is closed and empty.
  Owned<AVPacket> pop(std::int64_t deadline = kForever);

  /// Blocks until `push` has been called since the last call. Returns false if the queue is closed and empty
  /// instead.
  bool await_offer();

  /// Drops the packets before the next key frame, for a reader that starts afresh. Returns how many frames it
  /// has dropped.
  int skip_to_key();
  [[nodiscard]] bool awaits_key() const;
  /// Lets packets through without a key frame, for a source that marks none.
  void stop_awaiting_key();

  void close() { entries_.close(); }
  [[nodiscard]] bool finished() const;

 private:
  struct Entry {
    Owned<AVPacket> packet;
    std::int64_t pushed;
  };

  using Entries = BoundedQueue<Entry>;

  static int drop_oldest(Entries::Locked& queue);
  int drop_to_key(Entries::Locked& queue);

  std::int64_t longest_wait_;
  mutable Entries entries_;  ///< Its mutex guards the two flags too.
  bool awaits_key_ = true;
  bool offered_ = false;
};

}  // namespace vpipe::io
