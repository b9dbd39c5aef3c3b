#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "io/decode/decoder.hpp"
#include "io/decode/entry_points.hpp"
#include "io/decode/gop_workers.hpp"
#include "io/demux/demuxer.hpp"

namespace vpipe::io {

/// Says which decoders a video gets.
struct DecoderPlan {
  int cpu_threads = 0;
  /// The main decoder, unless the CPU's is. The CPU takes over if it fails before its first frame.
  std::shared_ptr<Decoder> hardware{};
  bool hardware_was_asked_for = false;
  /// If this is unset, the main decoder works alone. It may block, so it is called only once there is work to
  /// share.
  std::function<WorkerPlan()> plan_workers{};
};

/// Decodes a demuxer's packets to frames in display order. It cuts the packets into runs of GOPs at entry
/// points, and hands the runs that lie well ahead to `GopWorkers`. The main decoder takes the other runs, and
/// any that a worker gives up.
class ParallelDecoder {
 public:
  /// `demuxer` and `video` must outlive the decoder.
  ParallelDecoder(Demuxer& demuxer, const CodedVideo& video, DecoderPlan plan);

  /// Replaces `frame` with the next; false at the end.
  bool decode(AVFrame& frame);

  /// Returns how many of the video's packets lie behind the last frame, give or take the decoder's delay.
  [[nodiscard]] std::int64_t position() const { return position_; }

  /// See `Decoder::coded_rate`.
  [[nodiscard]] AVRational coded_rate() const { return coded_rate_; }

  void forget_errors() { errors_ = 0; }

  // Any thread may call these.
  [[nodiscard]] std::int64_t errors() const { return errors_; }
  [[nodiscard]] std::int64_t frames_off_the_cpu() const { return frames_off_the_cpu_; }

 private:
  struct Run {
    Packets packets{};  ///< The packets that the main decoder has not had.
    std::int64_t size = 0;
    int damage = 0;
    bool is_whole = false;
    bool stands_alone = false;
    std::shared_ptr<GopWorkers::Job> job{};
    std::int64_t frames_taken = 0;  ///< Counts the frames taken from `job`.
  };

  bool try_decode(AVFrame& frame);
  bool receive_from_main(AVFrame& frame);
  bool receive_from_worker(Run& run, AVFrame& frame);
  void send_to_main(Run& run);
  void retire_run();
  void fall_back_to_cpu(const std::string& reason);
  void read_packet();
  void assign_runs();

  Demuxer& demuxer_;
  const CodedVideo& video_;
  DecoderPlan plan_;
  std::shared_ptr<Decoder> main_;
  bool main_holds_frames_ = false;
  /// Counts the main decoder's next frames that a failed worker has already given.
  std::int64_t repeated_frames_ = 0;
  /// Keeps the packets that `hardware` was sent until its first frame, so that the CPU can start over.
  std::optional<Packets> unconfirmed_;

  EntryPoints entries_;
  std::deque<Run> runs_;
  std::int64_t bytes_ahead_ = 0;
  std::int64_t position_ = 0;
  AVRational coded_rate_{0, 1};
  bool has_started_ = false;
  std::optional<GopWorkers> workers_;

  std::atomic<std::int64_t> errors_ = 0;
  std::atomic<std::int64_t> frames_off_the_cpu_ = 0;
};

}  // namespace vpipe::io
