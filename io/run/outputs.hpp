#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "vpipe/encoder.hpp"
#include "vpipe/io/output_file.hpp"
#include "vpipe/io/stats_writer.hpp"
#include "vpipe/io/summary.hpp"
#include "vpipe/io/transcode.hpp"
#include "vpipe/io/writer.hpp"
#include "vpipe/io/y4m_writer.hpp"

namespace vpipe::io {

/// The files of one encoder. Only clips take their names before all are whole.
///
/// A file that cannot be written is given up with a warning, and the others go on. Only the loss of the last
/// video is thrown at once; any other waits for `throw_if_failed`.
class Outputs {
 public:
  /// Throws `Error` if one cannot be opened.
  Outputs(const Destinations& names, const WriterOptions& options);

  [[nodiscard]] bool takes_extras() const;
  /// See `Writer`. Any thread may call it.
  [[nodiscard]] std::optional<std::int64_t> segment_length() const { return segment_length_; }
  [[nodiscard]] bool has_clips() const { return has_clips_; }
  [[nodiscard]] bool has_every_video() const;

  /// See `Writer`. `observer` also gets the video's place among `Destinations::videos`.
  void set_observer(const std::function<void(std::size_t, const WrittenVideo&)>& observer);

  /// Starts the videos and the reconstruction. The videos take the reader's extras from `first_writer` on.
  void begin(const VideoFormat& format, const Reader& reader, int first_writer);
  void write(int stream, const Packet& packet);

  /// Closes all videos. Returns the size of the first; 0 if there is none.
  std::int64_t close_video();

  /// Unless the run `is_whole`, no file is replaced: see `OutputFile::publish_part`.
  void publish(const std::vector<JsonMember>& summary, bool is_whole = true);
  void throw_if_failed() const;

 private:
  template <class Output, class Work>
  void attempt(std::optional<Output>& output, Work work);

  std::vector<std::optional<Writer>> videos_;
  std::optional<OutputFile> recon_;
  std::optional<OutputFile> stats_;
  std::optional<OutputFile> summary_;
  std::optional<Y4mWriter> recon_writer_;
  std::optional<StatsWriter> stats_writer_;
  std::optional<std::int64_t> segment_length_;
  bool has_clips_ = false;
  std::optional<std::string> failure_;  ///< The first failure.
};

}  // namespace vpipe::io
