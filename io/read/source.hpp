#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "ffmpeg.hpp"
#include "read/pipe_input.hpp"
#include "vpipe/io/paths.hpp"
#include "vpipe/io/reader.hpp"

namespace vpipe::io {

/// What an input's name stands for: a file, a pipe, a URL, a list, numbered images or raw video.
class Source {
 public:
  /// Throws `Error` if there is no such thing. Once `stopping` is set, reading it ends.
  Source(const ReaderOptions& options, std::atomic<bool>& stopping);

  /// For messages: it holds no password.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool is_pipe() const { return pipe_.has_value(); }
  /// Whether all of it is there already, so that reading ahead never waits.
  [[nodiscard]] bool is_stored() const { return stored_; }
  /// See `check_list`.
  [[nodiscard]] const std::optional<std::string>& bad_member() const { return bad_member_; }

  /// Throws `Error` unless it is something that FFmpeg reads. The source must outlive the result.
  [[nodiscard]] Owned<AVFormatContext> open();

 private:
  void locate_file(const std::string& input);
  void locate_images(const std::string& pattern);
  [[noreturn]] void explain_failure(int status) const;

  std::string name_;
  std::atomic<bool>& stopping_;
  InputGuard guard_;
  std::string url_;
  const char* format_ = nullptr;  ///< Null leaves it to FFmpeg.
  Dictionary options_;
  std::optional<PipeInput> pipe_;
  bool stored_ = false;
  std::optional<std::string> bad_member_;
};

}  // namespace vpipe::io
