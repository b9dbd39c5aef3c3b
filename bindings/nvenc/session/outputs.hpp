#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "bindings/nvenc/session/access_units.hpp"

namespace vpipe::nvenc {

/// A session's bitstream buffers. The buffer that came with frame n gets packet n, which is in coding order.
/// Any thread may call it.
class Outputs {
 public:
  [[nodiscard]] void* create();
  void destroy(void* handle);
  [[nodiscard]] int count();

  /// Call it before the frame is submitted, and `take_back` if that fails.
  void expect(void* handle, const Submission& frame);
  void take_back();
  /// `number` is that of the packet's frame.
  void deliver(std::int64_t number, const Packet& packet, AccessUnits& units);

  /// The place of the buffer's packet among the session's.
  [[nodiscard]] std::int64_t packet_of(void* handle);
  /// Returns whether the first `packets` have come.
  bool wait(std::int64_t packets, std::chrono::milliseconds limit);
  /// The buffer's packet must have come.
  void lock(NV_ENC_LOCK_BITSTREAM& params);
  void unlock(void* handle);
  /// How many packets there are up to the latest that the caller has locked.
  [[nodiscard]] std::int64_t taken();

 private:
  struct Bitstream {
    enum class State { empty, pending, locked, read };

    State state = State::empty;
    std::int64_t packet = 0;
    std::vector<std::uint8_t> bytes{};
    Submission frame{};
    PictureType type = PictureType::i;
    int qp = 0;
  };

  std::shared_ptr<Bitstream>& bitstream_of(void* handle);

  std::mutex mutex_;
  std::condition_variable delivery_;
  std::map<void*, std::shared_ptr<Bitstream>> bitstreams_;
  // These have an entry for each frame that the encoder holds.
  std::vector<std::shared_ptr<Bitstream>> waiting_;
  std::vector<Submission> frames_;
  std::int64_t delivered_ = 0;
  std::int64_t taken_ = 0;
};

}  // namespace vpipe::nvenc
