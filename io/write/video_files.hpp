#pragma once

#include <cstdint>
#include <filesystem>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "vpipe/encoder.hpp"
#include "vpipe/io/output_file.hpp"
#include "vpipe/io/writer_options.hpp"

namespace vpipe::io {

/// The files of one video output: a single one here, and segments in the derived classes. None has its name
/// before all are whole. Times are microseconds on the video's timeline.
class VideoFiles {
 public:
  explicit VideoFiles(const std::string& path) { files_.emplace_back(path); }
  explicit VideoFiles(const Sink& sink) { files_.emplace_back(sink); }
  VideoFiles(const VideoFiles&) = delete;
  VideoFiles& operator=(const VideoFiles&) = delete;
  virtual ~VideoFiles() = default;

  /// Returns the file that is being written.
  [[nodiscard]] OutputFile& file() { return files_.back(); }

  /// Returns how far apart the output needs key frames, or nothing if it is never cut.
  [[nodiscard]] std::optional<std::int64_t> segment_length() const { return length_; }

  /// Call it for each packet. If it is true, end the file and call `cut` before writing the packet.
  [[nodiscard]] bool starts_segment(const Packet& packet);
  void cut(const Packet& key);

  /// Returns the bytes in all files.
  virtual std::int64_t close(std::int64_t end);

  /// Gives the files their names. Unless the video `is_whole`, no file is replaced.
  virtual void publish(bool is_whole);

 protected:
  /// The derived class opens the first segment.
  explicit VideoFiles(std::int64_t length) : length_(length) {}

  virtual void open_segment(const Packet& /*key*/) {}

  std::list<OutputFile> files_;

 private:
  std::optional<std::int64_t> length_;
  std::optional<std::int64_t> segment_;
};

/// Returns an output that is a finished playlist at `path`, with its segments beside it.
[[nodiscard]] std::unique_ptr<VideoFiles> hls_files(const std::string& path, const WriterOptions& options);

/// Returns an output of segments that each stand alone, named after `pattern`.
[[nodiscard]] std::unique_ptr<VideoFiles> segment_files(const std::string& pattern,
                                                        const WriterOptions& options);

/// Returns the first segment that an earlier run left, and that this run would replace.
[[nodiscard]] std::optional<std::string> earlier_segment(const std::string& pattern,
                                                         const WriterOptions& options);

}  // namespace vpipe::io
