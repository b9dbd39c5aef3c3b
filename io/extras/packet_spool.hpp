#pragma once

#include <cstdint>
#include <cstdio>
#include <deque>
#include <memory>

#include "io/base/ffmpeg.hpp"

namespace vpipe::io {

/// A queue of packets that keeps a few megabytes in memory, and the rest in a temporary file. An hour of
/// audio can come between two pictures, and the reader must not wait for room: the writer waits for pictures.
class PacketSpool {
 public:
  struct Entry {
    Owned<AVPacket> packet;
    std::int64_t position;  ///< How many video packets came before it.
  };

  explicit PacketSpool(std::int64_t memory_bytes = 4 << 20) : room_(memory_bytes) {}

  void push(Entry entry);

  /// Returns the entry that is `index` places from the front, or null if there is none.
  [[nodiscard]] const Entry* peek(std::size_t index);
  /// Call it only once `peek` has given an entry.
  Entry pop();

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  void keep(Entry entry);
  void spill(const Entry& entry);
  Entry read_back();

  std::deque<Entry> entries_;
  std::int64_t room_;
  std::unique_ptr<std::FILE, Close> file_;
  std::int64_t read_at_ = 0;
  std::int64_t write_at_ = 0;
};

}  // namespace vpipe::io
