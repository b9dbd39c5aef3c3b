// One live input on its way to its outputs, for as long as it is wanted.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "vpipe/export.h"
#include "vpipe/io/feed_input.hpp"
#include "vpipe/io/feed_output.hpp"
#include "vpipe/io/run_stats.hpp"
#include "vpipe/io/station.hpp"

namespace vpipe::io {

struct FeedOptions {
  /// URLs, HLS playlists, pipes and recordings. A recording's name is a pattern for `strftime`.
  std::vector<std::string> outputs{};
  PublishOptions publishing{};
  /// With `low_latency`, an unset `frames_held` is `kLiveFramesHeld`.
  Settings settings{.low_latency = true};
  /// If an output is a URL, whose viewers come late, `settings.gop` is cut to this.
  std::optional<double> longest_gop_s = 2;
  bool audio = true;   ///< The main track, as AAC.
  bool nvdec = false;  ///< Decode on the first GPU of the station, where NVDEC can.

  // These are called on the feed's own threads, and must not destroy it. What the first two throw fails it.
  std::function<void(const VideoFormat&)> on_format{};  ///< Once, before the first packet.
  std::function<void(const Packet&)> on_packet{};       ///< If it is slow, frames are dropped.
  std::function<void()> on_end{};                       ///< Once the outputs are finished.
};

struct FeedStatus {
  std::string input{};  ///< It holds no password.
  bool up = false;      ///< The source is giving frames.
  bool ended = false;
  std::optional<std::string> error{};  ///< What ended it, unless that was `stop` or the end of a file.
  bool gpu_failed = false;             ///< That GPU is of no more use to this process.
  std::optional<VideoFormat> format{};
  RunStats stats{};
  std::int64_t frames_dropped = 0;  ///< Before the encoder, since it or the decoder could not keep up.
  std::int64_t reconnects = 0;
  std::vector<OutputStatus> outputs{};

  // Of the last five seconds.
  double fps = 0;
  double bits_per_second = 0;
  std::optional<double> latency_p50_s{};  ///< From a frame's capture to its packet.
  std::optional<double> latency_p99_s{};
  std::optional<double> gpu_utilization{};  ///< By all encoders on its GPU.
};

/// It runs on threads of its own from its construction: make one to add a camera, and destroy it to remove
/// that camera. Feeds share nothing but their station. Any thread may call it.
class VPIPE_API Feed {
 public:
  /// Does not wait for the source. Throws `Error` for options or outputs that can never work. `station` must
  /// outlive it.
  Feed(Station& station, FeedInput input, FeedOptions options);
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;

  /// Stops it, and blocks until its threads have ended.
  ~Feed();

  /// Has it finish its outputs, in about half a second even if a server or the GPU hangs. Does not block.
  void stop();

  /// Blocks until it has ended, for at most `limit`; false if that was too short.
  [[nodiscard]] bool wait_for(std::chrono::microseconds limit);

  /// Makes the next frame an IDR picture.
  void request_key_frame();

  [[nodiscard]] FeedStatus status() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// The text that Prometheus reads. A feed's place in `feeds` is its label `stream`. One with no `input` is
/// left out.
[[nodiscard]] VPIPE_API std::string prometheus_text(const std::vector<FeedStatus>& feeds);

}  // namespace vpipe::io
