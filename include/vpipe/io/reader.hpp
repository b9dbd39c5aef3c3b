#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "vpipe/c/export.h"
#include "vpipe/frame.hpp"
#include "vpipe/io/nvdec.hpp"
#include "vpipe/io/reader_options.hpp"

namespace vpipe::io {

/// What an input holds beside its video: audio, subtitles, chapters and tags.
class Extras;

/// Decodes a video to the frames that a player would show, for an encoder of upright 4:2:0 pictures of
/// one even size.
///
/// A reader decodes a few frames ahead on threads of its own. One thread at a time may call `next` and take
/// its frame; any thread may call the rest. It logs whatever it changes or cannot honour in the input.
class VPIPE_API Reader {
 public:
  /// Blocks until the first frame is decoded, and throws `Error` if there is none.
  explicit Reader(const ReaderOptions& options);
  explicit Reader(const std::string& input, std::optional<std::int64_t> max_frames = {});

  Reader(Reader&& other) noexcept;
  Reader& operator=(Reader&& other) noexcept;
  ~Reader();

  /// Returns the format to open an encoder with. Its `time_base` is that of the reader's timestamps, so clear
  /// it if you give the frames others.
  [[nodiscard]] const VideoFormat& format() const;

  /// Returns the format of another stream that the same frames may be submitted to.
  [[nodiscard]] VideoFormat format_for(const Scaling& scaling) const;

  /// Returns the size of the first frame, before it is turned, scaled or padded.
  [[nodiscard]] Size decoded_size() const;

  struct InputInfo {
    bool is_stored;    ///< The whole input is there, so reading waits for no sender.
    bool is_raw;       ///< There is nothing to decode.
    bool suits_nvdec;  ///< NVDEC supports its codec and pixel format.
    Size size{};       ///< The size of its first frame when that is upright.
    Rational frame_rate{};
    double start_s = 0;  ///< The time at which a player of the input shows the reader's first frame.
  };
  [[nodiscard]] InputInfo input_info() const;

  /// Returns the container's estimate of how many frames `next` will give.
  [[nodiscard]] std::optional<std::int64_t> expected_frames() const;

  /// Blocks for the next frame and returns its timestamp, which is later than the one before. Returns nothing
  /// at the end.
  [[nodiscard]] std::optional<std::int64_t> next();

  /// Returns the frame that `next` reached, as it was decoded, for `Encoder::submit`. It is valid until
  /// `next` is called again. Its `sei` holds its closed captions and stereo layout, preceded by the captions
  /// of any frames that the caller passed over.
  [[nodiscard]] Frame frame();

  /// Returns that frame as `frame` does, but copies it from the GPU if it was decoded there.
  [[nodiscard]] Frame frame_on_host();

  /// Converts that frame into `picture`, which has the size and the depth of `format`.
  void copy_to(const MutablePicture& picture);

  /// Ends the video here, even if `next` is waiting for a pipe or the network.
  void stop();

  /// Whether `stop` may have cut the video short.
  [[nodiscard]] bool was_stopped() const;

  /// Whether nothing was found damaged or missing so far, in the video or in what its writers take.
  [[nodiscard]] bool is_intact() const;

  /// Returns how often the input was found damaged so far. Damage does not end the video.
  [[nodiscard]] std::int64_t decode_errors() const;

  /// Returns how many frames NVDEC has decoded so far.
  [[nodiscard]] std::int64_t nvdec_frames() const;

  /// Returns the input's audio, subtitles, chapters and tags, for `Writer::begin`.
  [[nodiscard]] std::shared_ptr<Extras> extras() const;
  /// Returns the extras for one of several writers. They count from 0 to `ReaderOptions::writers` less one.
  [[nodiscard]] std::shared_ptr<Extras> extras(int writer) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace vpipe::io
