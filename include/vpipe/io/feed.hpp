// A `Feed` encodes one live input to its outputs, for as long as it is wanted.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "vpipe/c/export.h"
#include "vpipe/io/feed_input.hpp"
#include "vpipe/io/feed_output.hpp"
#include "vpipe/io/run_stats.hpp"
#include "vpipe/io/station.hpp"

namespace vpipe::io {

struct FeedOptions {
  /// The outputs may be URLs, HLS playlists, pipes and recordings. A recording's name is a pattern for
  /// `strftime`.
  std::vector<std::string> outputs{};
  PublishOptions publishing{};
  /// With `low_latency`, an unset `frames_held` becomes `kLiveFramesHeld`.
  Settings settings{.low_latency = true};
  /// If an output is a URL, `settings.gop` is shortened to this, so that a viewer who joins late soon gets a
  /// key frame.
  std::optional<double> longest_gop_s = 2;
  bool audio = true;   ///< Keep the main audio track, as AAC.
  bool nvdec = false;  ///< Decode on the first GPU of the station, where NVDEC can.

  // The callbacks run on the feed's own threads, and must not destroy the feed. If `on_format` or `on_packet`
  // throws, the feed fails.
  std::function<void(const VideoFormat&)> on_format{};  ///< It is called once, before the first packet.
  std::function<void(const Packet&)> on_packet{};       ///< If it is slow, frames are dropped.
  std::function<void()> on_end{};                       ///< It is called once the outputs are finished.

  /// Draw the local date and time at which each frame was taken in its top left corner. A file or a pipe
  /// needs `Pace::realtime` for it, or else the feed fails.
  bool timestamp = false;
};

struct FeedStatus {
  std::string input{};  ///< The input's name, which holds no password.
  bool up = false;      ///< The source is giving frames.
  bool ended = false;
  /// The error that ended the feed. It is empty after `stop` or at the end of a file.
  std::optional<std::string> error{};
  bool gpu_failed = false;  ///< The GPU has failed, and this process cannot use it again.
  std::optional<VideoFormat> format{};
  RunStats stats{};
  /// Counts the frames that were dropped because the decoder or the encoder could not keep up.
  std::int64_t frames_dropped = 0;
  std::int64_t reconnects = 0;
  std::vector<OutputStatus> outputs{};

  // These are measured over the last five seconds.
  double fps = 0;
  double bits_per_second = 0;
  std::optional<double> latency_p50_s{};  ///< The time from a frame's capture to its packet.
  std::optional<double> latency_p99_s{};
  std::optional<double> gpu_utilization{};  ///< It counts all encoders on the feed's GPU.
};

/// A feed runs on threads of its own from its construction: make one to add a camera, and destroy it to
/// remove that camera. Feeds share nothing but their station. Any thread may call it.
class VPIPE_API Feed {
 public:
  /// Starts the feed, without waiting for the source. Throws `Error` for options or outputs that can never
  /// work. `station` must outlive the feed.
  Feed(Station& station, FeedInput input, FeedOptions options);
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;

  /// Stops the feed, and blocks until its threads have ended.
  ~Feed();

  /// Tells the feed to finish its outputs, which takes about half a second even if a server or the GPU hangs.
  /// The call does not block.
  void stop();

  /// Blocks until the feed has ended, for at most `limit`. Returns false if it is still running.
  [[nodiscard]] bool wait_for(std::chrono::microseconds limit);

  /// Makes the next frame an IDR picture.
  void request_key_frame();

  [[nodiscard]] FeedStatus status() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// Returns the feeds' metrics in Prometheus's text format. A feed's index in `feeds` becomes its label
/// `stream`. A feed whose `input` is empty is left out.
[[nodiscard]] VPIPE_API std::string prometheus_text(const std::vector<FeedStatus>& feeds);

}  // namespace vpipe::io
