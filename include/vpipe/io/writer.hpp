#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "vpipe/c/export.h"
#include "vpipe/encoder.hpp"
#include "vpipe/io/output_file.hpp"
#include "vpipe/io/reader.hpp"
#include "vpipe/io/run_stats.hpp"
#include "vpipe/io/writer_options.hpp"

namespace vpipe::io {

/// Describes a video file that has got its name. A playlist counts as one, with its segments.
struct WrittenVideo {
  std::string path{};
  std::optional<std::int64_t> clip{};  ///< Its number, if it is a clip or a segment.
  std::int64_t start = INT64_MAX;      ///< This and `end` are microseconds on the timeline of the packets.
  std::int64_t end = 0;
  std::int64_t bytes = 0;
  Totals totals{};
  std::int64_t scene_cuts = 0;    ///< Those that the encoder found after its first frame.
  std::int64_t peak_bitrate = 0;  ///< Of a playlist's segments, as RFC 8216 defines it.
  std::string codecs{};           ///< A playlist's, as in RFC 6381. It is empty if a codec has no such name.
};

/// Writes an encoder's packets, and an input's extras, as the container that the path's extension names.
///
/// The extension .bin gives the raw stream, as do .h264 and .264 for H.264, and .hevc, .h265 and .265 for
/// HEVC. So do "-", a device and a FIFO that have no container's extension. Like an `OutputFile`, the output
/// takes its name only once it is whole. Calls may block, and one thread at a time may make them. The writer
/// logs whatever the container has no place for.
class VPIPE_API Writer {
 public:
  /// Throws `Error` if `path` cannot be written, or names no container for the codec.
  explicit Writer(const std::string& path, const WriterOptions& options = {});

  /// The container is MP4 unless `options` name another; HLS is refused.
  explicit Writer(const Sink& sink, const WriterOptions& options = {});

  Writer(Writer&& other) noexcept;
  Writer& operator=(Writer&& other) noexcept;

  /// Removes what was written, unless `publish` was called. Clips that have their names stay.
  ~Writer();

  /// Whether the container can hold extras, so that `ReaderOptions::keep_extras` is worth setting.
  [[nodiscard]] bool takes_extras() const;

  /// Returns the length of a segment in microseconds, or nothing if the output has no segments. A segment
  /// starts at the first key frame in each such span.
  [[nodiscard]] std::optional<std::int64_t> segment_length() const;

  /// Adds an audio track that starts at time 0 and is cut where the video ends. Call it before `begin`. A
  /// thread of the writer's starts at once to encode the track as AAC. Throws `UsageError` if the output has
  /// no place for it.
  void add_audio(Samples samples);
  /// Does the same with the main audio track of a file or URL, which is copied or converted as `Audio` says.
  void add_audio(const std::string& input);

  /// `observer` is called for each file that has got its name, from `write` or `publish`. Set it before
  /// `begin`.
  void set_observer(std::function<void(const WrittenVideo&)> observer);

  /// Call it once, before `write`. `extras` may be null.
  void begin(const VideoFormat& format, std::shared_ptr<Extras> extras = nullptr);

  /// Writes the next packet. Its times are in `WriterOptions::time_base`. A packet with no duration lasts a
  /// frame of the format's rate.
  void write(const Packet& packet);

  /// See `OutputFile::release_descriptor`.
  void release_descriptor();

  /// Writes the rest of the extras, and the index. Returns the size of the output.
  std::int64_t close();

  /// Closes the output if need be, and gives it its name, or its bytes to the sink.
  void publish();

  /// Publishes a video that was cut short, and replaces no file. See `OutputFile::publish_part`.
  void publish_part();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Throws the `Error` that a `Writer` would for a path that names no container for the codec. It touches no
/// file.
VPIPE_API void require_container(const std::string& path, const WriterOptions& options = {});

/// Returns an existing file that a `Writer` with these arguments would replace, if there is one.
[[nodiscard]] VPIPE_API std::optional<std::string> file_replaced_by(const std::string& path,
                                                                    const WriterOptions& options = {});

/// Throws `Error` unless a raw stream of `codec` belongs at `path`: a name with one of its extensions, a
/// device or FIFO, or "-" when standard output is not a terminal.
VPIPE_API void require_annex_b_output(const std::string& path, Standard codec = Standard::h264);

/// Returns the codec that an output's `format`, or else its extension, implies, as .hevc does.
[[nodiscard]] VPIPE_API std::optional<Standard> codec_implied_by(const std::string& path,
                                                                 const std::string& format = {});

}  // namespace vpipe::io
