#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>

#include "io/mux/sound_source.hpp"
#include "io/mux/track_writer.hpp"

namespace vpipe::io {

/// Audio from elsewhere than the video's input, made into a container's packets on a thread of its own: AAC
/// takes about as long to encode as a GPU does for the video beside it.
class Soundtrack {
 public:
  Soundtrack(Samples samples, const Container& container, Audio audio);
  Soundtrack(const std::string& input, const Container& container, Audio audio);
  Soundtrack(const Soundtrack&) = delete;
  Soundtrack& operator=(const Soundtrack&) = delete;
  ~Soundtrack();

  /// Describes its packets.
  void describe(AVCodecParameters& parameters) const;

  /// Blocks for the next packet, and gives it if it starts before `until`, in microseconds; else null. Throws
  /// what made the sound end early.
  Owned<AVPacket> take(std::int64_t until);

 private:
  void start(std::unique_ptr<TrackWriter> writer, const Container& container);
  void convert();
  void push(AVPacket& packet);

  std::atomic<bool> stopping_ = false;
  SoundSource source_;
  std::unique_ptr<TrackWriter> writer_;
  Owned<AVCodecParameters> parameters_ = own(avcodec_parameters_alloc());

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Owned<AVPacket>> packets_;
  bool ended_ = false;
  std::exception_ptr error_;
  std::thread thread_;
};

}  // namespace vpipe::io
