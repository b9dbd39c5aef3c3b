#pragma once

#include <atomic>
#include <thread>

#include "io/base/bounded_queue.hpp"
#include "io/mux/container.hpp"
#include "io/mux/sound_source.hpp"
#include "io/mux/track_writer.hpp"

namespace vpipe::io {

/// Turns audio that is not from the video's input into a container's packets. It has a thread of its own,
/// because AAC takes about as long to encode as the video does on a GPU.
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
  /// This is about 10 s of audio, which is more than an encoder holds back before its first packet.
  static constexpr std::size_t kMostPackets = 512;

  void start(std::unique_ptr<TrackWriter> writer, const Container& container);
  void convert();

  std::atomic<bool> stopping_ = false;
  SoundSource source_;
  std::unique_ptr<TrackWriter> writer_;
  Owned<AVCodecParameters> parameters_ = own(avcodec_parameters_alloc());
  BoundedQueue<Owned<AVPacket>> packets_{kMostPackets};
  std::thread thread_;
};

}  // namespace vpipe::io
