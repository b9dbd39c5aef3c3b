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

namespace vpipe::io {

enum class Audio {
  copy,  ///< As it is, or as AAC where the container cannot hold it.
  aac,   ///< As AAC, which every player has.
  none,
};

enum class Metadata {
  safe,  ///< The input's tags, but not where the video was taken.
  all,   ///< That too, and in MP4 and MOV the keys that have no standard place.
  none,
};

struct WriterOptions {
  /// An extension, such as "mp4" or "h264", to go by in place of the path's own.
  std::string format{};
  Audio audio = Audio::copy;
  /// The seconds in one unit of the packets' times; {1, 30} for frames that are numbered at 30 a second.
  Rational time_base{1, kPtsPerSecond};
  Metadata metadata = Metadata::safe;
  /// Cut the video into files of this length, which each start at time 0. HLS has 6 s without it.
  std::optional<double> segment_s{};
  /// What the video is read from. The segments of a stored file get the same names on each run.
  std::string input{};
};

/// Sound in memory. Values outside -1 to 1 clamp, and NaN is silence.
struct Samples {
  std::vector<float> values{};  ///< One of each channel in turn.
  int channels = 1;             ///< 1 to 8, in the order of a WAV file.
  int rate = 0;                 ///< A second, of one channel: 1,000 to 768,000.
};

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

}  // namespace vpipe::io
