#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "io/mux/container.hpp"
#include "vpipe/encoder.hpp"
#include "vpipe/io/output_file.hpp"
#include "vpipe/io/writer.hpp"

namespace vpipe::io {

/// The files of one video output: a single one here, and segments or clips in the derived classes. Times are
/// microseconds on the video's timeline.
class VideoFiles {
 public:
  explicit VideoFiles(const std::string& path) : tally_{path} { files_.emplace_back(path); }
  explicit VideoFiles(const Sink& sink) { files_.emplace_back(sink); }
  VideoFiles(const VideoFiles&) = delete;
  VideoFiles& operator=(const VideoFiles&) = delete;
  virtual ~VideoFiles() = default;

  /// Returns the file that is being written.
  [[nodiscard]] OutputFile& file() { return files_.back(); }

  /// Returns the file that takes the container's header, which HLS of fragmented MP4 keeps apart.
  [[nodiscard]] virtual OutputFile& header_file() { return file(); }

  /// See `OutputFile::release_descriptor`.
  void release_descriptor() {
    if (!files_.empty()) file().release_descriptor();
  }

  /// Returns how far apart the output needs key frames, or nothing if it is not cut at a fixed length.
  [[nodiscard]] std::optional<std::int64_t> segment_length() const { return length_; }

  /// Call it for each packet, after any `cut` that the packet starts.
  void count(const Packet& packet);
  /// Call it once the file has been ended, and before `key` is written.
  void cut(const Packet& key);

  /// Returns the bytes in all files.
  virtual std::int64_t close(std::int64_t end);

  /// Gives the files their names. Unless the video `is_whole`, no file is replaced.
  virtual void publish(bool is_whole);

  void set_codecs(std::string codecs) { tally_.codecs = std::move(codecs); }

  std::function<void(const WrittenVideo&)> observer{};

 protected:
  /// The derived class opens the first segment.
  explicit VideoFiles(std::optional<std::int64_t> length) : length_(length) {}

  virtual void open_segment(const Packet& /*key*/) {}

  /// Returns the tally as that of the file that is being written, and starts a new one.
  WrittenVideo take_tally(const std::string& path, std::int64_t number);

  std::list<OutputFile> files_;
  WrittenVideo tally_;

 private:
  std::optional<std::int64_t> length_;
};

/// Returns an output that is a finished playlist at `path`, with its segments beside it.
[[nodiscard]] std::unique_ptr<VideoFiles> hls_files(const std::string& path, const Container& container,
                                                    const WriterOptions& options);

/// Returns an output of segments that each stand alone, named after `pattern`.
[[nodiscard]] std::unique_ptr<VideoFiles> segment_files(const std::string& pattern,
                                                        const WriterOptions& options);

/// Returns the first segment that an earlier run left, and that this run would replace.
[[nodiscard]] std::optional<std::string> earlier_segment(const std::string& pattern,
                                                         const WriterOptions& options);

/// The name of a clip's file, in which the clip's number stands between two texts.
class ClipName {
 public:
  /// Throws `UsageError` if `{clip}` is in the name of a folder.
  explicit ClipName(const std::string& pattern);

  [[nodiscard]] static bool is_in(const std::string& pattern);

  [[nodiscard]] std::string with(const std::string& number) const { return before_ + number + after_; }
  [[nodiscard]] std::string of(std::int64_t clip) const;

 private:
  std::string before_;
  std::string after_;
};

/// Returns an output of clips, of that `length` or else of scenes.
[[nodiscard]] std::unique_ptr<VideoFiles> clip_files(const std::string& pattern,
                                                     std::optional<std::int64_t> length);

/// Returns a clip that an earlier run left, and that this run would replace or remove.
[[nodiscard]] std::optional<std::string> earlier_clip(const std::string& pattern);

/// Returns the clips that an output is cut into. Segments that are named by `{clip}` are clips too.
[[nodiscard]] std::optional<Clips> clips_of(const std::string& path, const WriterOptions& options);

}  // namespace vpipe::io
