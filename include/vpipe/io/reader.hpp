#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "vpipe/export.h"
#include "vpipe/frame.hpp"
#include "vpipe/io/nvdec.hpp"
#include "vpipe/io/reader_options.hpp"

namespace vpipe::io {

/// What an input holds beside its video: audio, subtitles, chapters and tags.
class Extras;

/// The frames that a player shows of a video, for a stream of upright 8-bit 4:2:0 pictures of one even size.
///
/// It decodes a few frames ahead on threads of its own. One thread at a time may call `next`, `frame` and
/// `copy_to`; any thread may call the rest. What it changes or cannot honour in the input, it logs.
class VPIPE_API Reader {
 public:
  /// Blocks until the first frame is decoded, and throws `Error` if there is none.
  explicit Reader(const ReaderOptions& options);
  explicit Reader(const std::string& input, std::optional<std::int64_t> max_frames = {});

  Reader(Reader&& other) noexcept;
  Reader& operator=(Reader&& other) noexcept;
  ~Reader();

  /// Its `time_base` is that of the frames' timestamps. Clear it if you give them others.
  [[nodiscard]] const VideoFormat& format() const;

  /// Of the first frame, before it is turned, scaled or padded.
  [[nodiscard]] Size decoded_size() const;

  struct InputInfo {
    bool is_stored;    ///< All of it is there, so reading waits for no sender.
    bool is_raw;       ///< There is nothing to decode.
    bool suits_nvdec;  ///< By its codec and pixel format.
  };
  [[nodiscard]] InputInfo input_info() const;

  /// The container's estimate of how many frames `next` will give.
  [[nodiscard]] std::optional<std::int64_t> expected_frames() const;

  /// Blocks for the next frame and gives its timestamp, which is later than the last. Empty at the end.
  [[nodiscard]] std::optional<std::int64_t> next();

  /// The frame that `next` gave, as it was decoded, for `Encoder::submit`. Valid until the next `next`.
  /// Its `sei` has its closed captions and stereo layout, after the captions of frames that were passed over.
  [[nodiscard]] Frame frame();

  /// Converts that frame, which must be in host memory, into `picture`, which has the size of `format`.
  void copy_to(const MutablePicture& picture);

  /// Ends the video here, even if `next` is waiting for a pipe or the network.
  void stop();

  /// Whether `stop` may have cut the video short.
  [[nodiscard]] bool was_stopped() const;

  /// Whether nothing was found damaged or missing so far, in the video or in what its writers take.
  [[nodiscard]] bool is_intact() const;

  /// How often the input was found damaged so far. Damage does not end the video.
  [[nodiscard]] std::int64_t decode_errors() const;

  /// How many frames NVDEC has decoded so far.
  [[nodiscard]] std::int64_t nvdec_frames() const;

  /// For `Writer::begin`.
  [[nodiscard]] std::shared_ptr<Extras> extras() const;
  /// For one of `ReaderOptions::writers`, from 0.
  [[nodiscard]] std::shared_ptr<Extras> extras(int writer) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace vpipe::io
