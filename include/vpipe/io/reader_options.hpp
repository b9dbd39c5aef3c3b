#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "vpipe/c/export.h"
#include "vpipe/converter.hpp"
#include "vpipe/frame.hpp"
#include "vpipe/io/values.hpp"

namespace vpipe::io {

class Nvdec;

/// Timestamps in libvpipe-io are microseconds from the first frame.
inline constexpr std::int64_t kPtsPerSecond = 1'000'000;

/// Chooses whether each interlaced frame becomes a progressive frame, or each field does, which doubles the
/// frame rate.
enum class Deinterlacing { frames, fields };

/// As `ReaderOptions::bit_depth`: the depth that `bit_depth_for` gives the first frame.
inline constexpr int kSourceDepth = 0;

struct ReaderOptions {
  /// A file's name, `scheme://...`, "-" for standard input, or stills: a folder, a glob, or numbered
  /// images as in `frames/%04d.png`.
  std::string input{};
  std::optional<std::int64_t> max_frames{};

  /// Scale the upright picture to this even size. A side that is 0 follows from the picture's shape.
  Size size{};
  bool deinterlace = true;

  Size raw_size{};                     ///< Unless it is 0x0, the input is raw video of this size.
  std::string raw_format = "yuv420p";  ///< FFmpeg's name for the pixel format of raw video.
  /// The rate of an input that has no timestamps: raw video, images or a bare stream.
  std::optional<Rational> frame_rate{};

  std::shared_ptr<Nvdec> nvdec{};  ///< If it is null, the CPU decodes.
  int peers = 1;                   ///< How many readers share the machine, this one included.

  /// Keep audio and subtitles for a `Writer`, which must then take them.
  bool keep_extras = false;
  int writers = 1;  ///< The number of writers that take the extras.

  /// A URL that gives nothing for this long has failed. If it is unset, HTTP waits 30 s and other protocols
  /// wait for ever.
  std::optional<double> timeout_s{};
  /// Set this if the frames are taken no faster than they play. The reader then uses few threads, and decodes
  /// few frames ahead.
  bool paced = false;
  /// Make `Reader::next` throw `Error` at the first sign that the input is damaged or incomplete. NVDEC hides
  /// damage, so it is not used.
  bool strict = false;
  Deinterlacing deinterlacing = Deinterlacing::frames;  ///< It has no effect if `deinterlace` is off.
  /// Unless it is empty, these files are the frames, in this order, and `input` only names them in messages.
  std::vector<std::string> stills{};

  /// HDR that a deep or lossless stream keeps has its mastering display and light levels in the format.
  Hdr hdr = Hdr::automatic;
  /// The colour that shows through transparent pictures. If it is unset, the colour is white, and the alpha
  /// of raw video is ignored.
  std::optional<Rgb> background{};

  int short_side = 0;            ///< See `Scaling`.
  std::optional<Fit> fit{};      ///< See `Scaling`.
  std::optional<Region> crop{};  ///< The part of the upright picture to keep, before it is scaled.

  /// Begin with the first frame that a player shows at this time or later. That frame gets the time 0.
  std::optional<double> start_s{};
  /// End before the first frame that comes this long after that one, if the video lasts so long.
  std::optional<double> duration_s{};
  std::optional<Rational> fps{};  ///< Drop or repeat frames, by their timestamps, to get this constant rate.

  // Only HEVC can code a stream that has other values here.
  int bit_depth = 8;  ///< Of the stream: 8, 10, 12 for lossless grey, or `kSourceDepth`.
  bool grey = false;  ///< The stream is 4:0:0, and colour is left out.
  /// The stream is for `Settings::lossless`. It keeps the input's colours, HDR and fields, and is grey if the
  /// input is. The reader throws `Error` for a pixel format whose samples cannot pass unchanged.
  bool lossless = false;
  Standard codec = Standard::h264;  ///< The frames' SEI messages are spelled for this one.

  [[nodiscard]] Scaling scaling() const { return {size, short_side, fit}; }
  void set_size(const Scaling& scaling) {
    size = scaling.size;
    short_side = scaling.short_side;
  }
};

/// Throws `UsageError` for a value that is out of range.
VPIPE_API void validate(const ReaderOptions& options);
VPIPE_API void validate(const Scaling& scaling);

/// Takes a format with the size and the sample aspect of upright frames, and gives it those of their stream.
/// The size comes out even. Submit the frames with `scaling.fit`.
VPIPE_API void scale(VideoFormat& format, const Scaling& scaling);

}  // namespace vpipe::io
