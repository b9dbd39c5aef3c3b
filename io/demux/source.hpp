#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/base/ffmpeg.hpp"
#include "io/demux/concat_members.hpp"
#include "io/demux/picture_source.hpp"
#include "io/demux/pipe_input.hpp"
#include "vpipe/io/paths.hpp"
#include "vpipe/io/reader_options.hpp"

namespace vpipe::io {

/// Finds and opens what an input's name stands for: a file, a pipe, a URL, a list, stills or raw video.
class Source {
 public:
  /// Throws `Error` if there is no such thing. Once `stopping` is set, reading it ends.
  Source(const ReaderOptions& options, std::atomic<bool>& stopping);

  /// Returns the name for messages, which holds no password.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool is_pipe() const { return pipe_.has_value(); }
  /// Whether the whole input is there already, so that reading ahead never waits.
  [[nodiscard]] bool is_stored() const { return stored_; }
  /// See `check_list`.
  [[nodiscard]] const std::optional<std::string>& bad_member() const { return bad_member_; }
  /// Returns the stills' paths, or none if the input is no video of stills.
  [[nodiscard]] const std::vector<std::string>& stills() const { return stills_; }
  /// Unless it is null, this gives the packets, and what `open` returned only describes their stream.
  [[nodiscard]] PictureSource* pictures() const { return pictures_.get(); }
  /// Returns null unless the input is a concat list.
  [[nodiscard]] ConcatMembers* concat() const { return concat_.get(); }

  /// Throws `Error` unless it is something that FFmpeg reads. The source must outlive the result.
  [[nodiscard]] Owned<AVFormatContext> open();

 private:
  void locate_file(const std::string& input);
  void locate_stills(const ReaderOptions& options);
  [[nodiscard]] Owned<AVFormatContext> describe_pictures() const;
  [[noreturn]] void explain_failure(int status) const;

  std::string name_;
  std::atomic<bool>& stopping_;
  InputGuard guard_;
  std::vector<std::string> stills_;
  std::unique_ptr<PictureSource> pictures_;
  std::unique_ptr<ConcatMembers> concat_;
  std::string url_;
  const char* format_ = nullptr;  ///< If it is null, FFmpeg probes the format.
  Dictionary options_;
  std::optional<PipeInput> pipe_;
  bool stored_ = false;
  std::optional<std::string> bad_member_;
};

/// Throws `Error`, with the limit, if pictures of this size are past H.264's.
void require_codable_size(const std::string& name, Size size);

}  // namespace vpipe::io
