#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "vpipe/codec.hpp"
#include "vpipe/frame.hpp"
#include "vpipe/settings.hpp"
#include "vpipe/stats.hpp"

namespace vpipe {

/// One coded picture. What it points to is the encoder's, and valid until the next `receive` or
/// `try_receive`.
struct Packet {
  std::span<const std::uint8_t> data{};  ///< Annex B; a key frame starts with its SPS and PPS.
  std::int64_t pts = 0;
  bool keyframe = false;
  FrameStats stats{};
  std::optional<Picture> reconstruction{};  ///< With `Settings::reconstruction`.
  /// When it must be decoded: no later than `pts`, and rising if the frames' `pts` do.
  std::int64_t dts = 0;
  std::int64_t duration = 0;  ///< The frame's.
};

/// One video stream through the pipeline: every frame submitted gives one packet, in coding order.
///
/// One thread at a time may feed it (`submit`, `try_submit`, `borrow`, `commit`, `finish`) while one drains
/// it (`receive`, `try_receive`). It holds a bounded number of frames, so a thread that does both must
/// receive when `try_submit` says false. All encoders of a process share one control thread. After a failure,
/// calls on both sides throw it as `Error`.
class Encoder {
 public:
  /// The GPU encoder. Throws `Error`, with `probe_gpu`'s reason, if `settings.gpu` is not usable.
  Encoder(const VideoFormat& format, const Settings& settings);

  /// Runs the stages that `settings` asks for on the CPU, and encodes with `codec`.
  Encoder(const VideoFormat& format, const Settings& settings, std::unique_ptr<Codec> codec);

  Encoder(Encoder&& other) noexcept;
  Encoder& operator=(Encoder&& other) noexcept;

  /// Drops the frames not yet received, and blocks until the GPU has let go of them.
  ~Encoder();

  /// Queues a frame; blocks while the ring is full.
  void submit(const Frame& frame);

  /// As `submit`, but returns false at once if the ring is full.
  [[nodiscard]] bool try_submit(const Frame& frame);

  /// The ring's next picture, pinned when a GPU runs, to fill and then `commit`; blocks while the ring is
  /// full.
  [[nodiscard]] MutablePicture borrow();

  /// Queues the borrowed picture.
  void commit(std::int64_t pts);

  /// No frame follows. Does not block.
  void finish();

  /// Blocks for the next packet. Empty once `finish` was called and every packet has been received. On
  /// the thread that feeds, it cuts the look-ahead short if the packet would otherwise wait for more frames.
  [[nodiscard]] std::optional<Packet> receive();

  /// As `receive`, but empty also when no packet is ready. It may run the `Codec`, or copy a very large
  /// packet from the GPU, but waits for nothing else.
  [[nodiscard]] std::optional<Packet> try_receive();

  /// From any thread: makes calls on both sides, blocked or later, throw `Error`.
  void cancel();

  /// "gpu", or the codec's name.
  [[nodiscard]] std::string name() const;

  /// Where the stages run: "cuda:N" or "cpu".
  [[nodiscard]] std::string device() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace vpipe
