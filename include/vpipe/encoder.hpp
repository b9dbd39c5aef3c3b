#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "vpipe/c/export.h"
#include "vpipe/codec.hpp"
#include "vpipe/custom_stage.hpp"
#include "vpipe/directions.hpp"
#include "vpipe/frame.hpp"
#include "vpipe/settings.hpp"
#include "vpipe/stats.hpp"

namespace vpipe {

/// One coded picture. What it points to is the encoder's, and valid until the next `receive` or
/// `try_receive`.
struct Packet {
  std::span<const std::uint8_t> data{};  ///< Annex B; a key frame starts with its SPS and PPS.
  std::int64_t pts = 0;
  /// A decoder can start here. It is an IDR picture or, with `Settings::intra_refresh`, the P picture that
  /// starts a period, with a recovery point: that decoder's pictures are exact by the period's last.
  bool keyframe = false;
  FrameStats stats{};
  std::optional<Picture> reconstruction{};  ///< With `Settings::reconstruction`. It has the stream's depth.
  /// When it must be decoded: if the frames' `pts` rise, so does this, and it is no later than `pts`.
  std::int64_t dts = 0;
  std::int64_t duration = 0;  ///< The frame's.
  std::optional<int> gpu{};   ///< The CUDA device that coded it, whose clocks `stats.gpu_interval` reads.
};

/// The most entries in `Settings::gpus`.
inline constexpr int kMaxGpus = 64;

/// Why a stream with these settings cannot be shared among several GPUs, or nothing if it can.
[[nodiscard]] VPIPE_API std::optional<std::string> obstacle_to_dealing(const Settings& settings);

/// The SPS and PPS, in Annex B, that the GPU encoder puts before its key frames. It needs no GPU.
[[nodiscard]] VPIPE_API std::vector<std::uint8_t> parameter_sets(const VideoFormat& format,
                                                                 const Settings& settings);

/// One video stream through the pipeline: every frame submitted gives one packet, in coding order.
///
/// One thread at a time may feed it (the calls from `add_stage` to `finish`) while one drains it (`receive`
/// and its like, or the callback). It holds a bounded number of frames, so a thread that does both must
/// receive when `try_submit` says false. All encoders of a process share one control thread. A call that
/// throws `UsageError` changes nothing. After a failure, calls on both sides throw it, as they do in a forked
/// child.
///
/// With several `Settings::gpus` it encodes chunks of closed GOPs on them in turn, and holds one more chunk
/// on each. It then takes no custom stage. If they are different GPUs, a QP map must be in host memory, and a
/// device frame's `cuda_stream` must have been created on the GPU where the frame lies.
class VPIPE_API Encoder {
 public:
  /// The GPU encoder. Throws `Error`, with `probe_gpu`'s reason, if one of its GPUs is not usable.
  Encoder(const VideoFormat& format, const Settings& settings);

  /// Runs the stages that `settings` asks for on the CPU, and encodes with `codec`.
  Encoder(const VideoFormat& format, const Settings& settings, std::unique_ptr<Codec> codec);

  Encoder(Encoder&& other) noexcept;
  Encoder& operator=(Encoder&& other) noexcept;

  /// Drops the frames not yet received, and blocks until the GPU has let go of them and the callback has
  /// returned. It does not wait for the caller's CUDA streams. The callback itself may destroy it.
  ~Encoder();

  /// Before the first frame: appends one of at most `kMaxCustomStages` stages. A grey stream takes none.
  void add_stage(CustomStage stage);

  /// Before the first frame: packets go to `callback`, in place of `receive`, on a thread of this encoder's
  /// own. A packet is valid during the call. If it throws, the encoder fails with that.
  void set_callback(std::function<void(const Packet&)> callback);

  /// Queues a frame; blocks while the ring is full.
  void submit(const Frame& frame);
  void submit(const Frame& frame, const Directions& directions);

  /// As `submit`, but returns false at once if the encoder is `full`.
  [[nodiscard]] bool try_submit(const Frame& frame);
  [[nodiscard]] bool try_submit(const Frame& frame, const Directions& directions);

  /// Whether a packet must be taken before there can be room for a frame.
  [[nodiscard]] bool full() const;

  /// Blocks for at most `limit`. After true, the next `submit` or `borrow` does not block.
  [[nodiscard]] bool wait_for_room(std::chrono::microseconds limit);

  /// The ring's next picture, pinned when a GPU runs, to fill and then `commit`; blocks while the ring is
  /// full.
  [[nodiscard]] MutablePicture borrow();

  /// Queues the borrowed picture. QP offsets must be in host memory.
  void commit(std::int64_t pts);
  void commit(std::int64_t pts, const Directions& directions);

  /// Changes the rate from the next frame's mini-GOP on, with no key frame. Only what the encoder was opened
  /// with can change: an average, a VBV or both. An unset `maxrate` keeps its proportion to `bitrate`, and an
  /// unset `bufsize` to `maxrate`; a `one_frame_buffer` stays one.
  void set_bitrate(const Bitrates& rates);

  /// With `low_latency`: the frame with this `pts`, and so all after it, did not reach the decoder. The next
  /// frame predicts only from older ones. It becomes an IDR picture instead, as by `Directions::idr`, in four
  /// cases: more than `Settings::recovery_frames` are lost, an IDR picture is lost, no recent frame has that
  /// `pts`, or a `Codec` encodes. The call does not block.
  void invalidate(std::int64_t pts);

  /// The packets of all frames so far will come with no further frame; more may follow. It cuts the
  /// look-ahead short, and does not block. A `Codec` may still hold frames back.
  void flush();

  /// No frame follows. Does not block.
  void finish();

  /// With a callback: blocks until it has had every packet up to the last `flush` or `finish`.
  void wait();
  /// As `wait`, but for at most `limit`. Returns false if that was too short.
  [[nodiscard]] bool wait_for(std::chrono::microseconds limit);

  /// Blocks for the next packet. Empty once `finish` was called and every packet has been received. On
  /// the thread that feeds, it cuts the look-ahead short if the packet would otherwise wait for more frames.
  [[nodiscard]] std::optional<Packet> receive();

  /// As `receive`, but empty also when no packet is ready. It may run the `Codec`, or copy a very large
  /// packet from the GPU, but waits for nothing else.
  [[nodiscard]] std::optional<Packet> try_receive();

  /// As `receive`, but empty also after `limit`.
  [[nodiscard]] std::optional<Packet> receive_for(std::chrono::microseconds limit);

  /// On the thread that drains: whether `finish` was called and every packet has been received.
  [[nodiscard]] bool drained() const;

  /// From any thread: makes calls on both sides, blocked or later, throw `Error`.
  void cancel();

  /// The most later frames that a packet waits for: once frame n + `delay()` has been submitted, the first
  /// n + 1 packets come with no further frame. A `Codec` may hold more back.
  [[nodiscard]] int delay() const;

  /// "gpu", or the codec's name.
  [[nodiscard]] std::string name() const;

  /// Where the stages run: "cuda:N", a list such as "cuda:0,cuda:1", or "cpu".
  [[nodiscard]] std::string device() const;

  /// The bytes that it holds on its GPUs. The first frames of a format add to them. Any thread.
  [[nodiscard]] std::size_t device_memory() const;

  /// The names of the custom stages, in order.
  [[nodiscard]] std::vector<std::string> stage_names() const;

 private:
  struct State;
  [[nodiscard]] State& state() const;
  void close() noexcept;

  std::shared_ptr<State> state_;
};

}  // namespace vpipe
