#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "vpipe/encoder.hpp"
#include "vpipe/export.h"
#include "vpipe/io/output_file.hpp"
#include "vpipe/io/reader.hpp"
#include "vpipe/io/writer_options.hpp"

namespace vpipe::io {

/// Writes an encoder's packets, and an input's extras, as the container that the path's extension names.
///
/// .bin, .h264 and .264 are raw H.264, as are "-", a device and a FIFO that have no container's extension.
/// Like an `OutputFile`, it takes its name only once it is whole, blocks, and serves one thread at a time.
/// What the container has no place for, it logs.
class VPIPE_API Writer {
 public:
  /// Throws `Error` if `path` cannot be written, or names no container for H.264.
  explicit Writer(const std::string& path, const WriterOptions& options = {});

  /// The container is MP4 unless `options` name another; HLS is refused.
  explicit Writer(const Sink& sink, const WriterOptions& options = {});

  Writer(Writer&& other) noexcept;
  Writer& operator=(Writer&& other) noexcept;

  /// Removes what was written, unless `publish` was called.
  ~Writer();

  /// Whether `ReaderOptions::keep_extras` is worth setting for it.
  [[nodiscard]] bool takes_extras() const;

  /// In microseconds; empty if it makes no segments. One starts at the first key frame in each such span.
  [[nodiscard]] std::optional<std::int64_t> segment_length() const;

  /// Before `begin`: adds an audio track that starts at time 0 and is cut where the video ends. A thread of
  /// its own encodes it as AAC, starting now. Throws `UsageError` if the output has no place for it.
  void add_audio(Samples samples);
  /// The same with the main audio track of a file or URL, which is copied or converted as `Audio` says.
  void add_audio(const std::string& input);

  /// Call it once, before `write`. `extras` may be null.
  void begin(const VideoFormat& format, std::shared_ptr<Extras> extras = nullptr);

  /// Times are in `WriterOptions::time_base`. A packet with no duration lasts a frame of the format's rate.
  void write(const Packet& packet);

  /// Writes the rest of the extras, and the index. Returns the size of the output.
  std::int64_t close();

  /// Closes it if need be, and gives it its name, or its bytes to the sink.
  void publish();

  /// The same for a video that was cut short, which replaces nothing: see `OutputFile::publish_part`.
  void publish_part();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Throws the `Error` that a `Writer` would for a path that names no container for H.264. It touches no file.
VPIPE_API void require_container(const std::string& path, const WriterOptions& options = {});

/// A file that exists, and that such a `Writer` would replace.
[[nodiscard]] VPIPE_API std::optional<std::string> file_replaced_by(const std::string& path,
                                                                    const WriterOptions& options = {});

/// Throws `Error` unless a raw H.264 stream belongs at `path`: a name that ends in .bin, .h264 or .264, a
/// device or FIFO, or "-" when standard output is not a terminal.
VPIPE_API void require_annex_b_output(const std::string& path);

}  // namespace vpipe::io
