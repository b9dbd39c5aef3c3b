#pragma once

#include <memory>

#include "vpipe/c/export.h"
#include "vpipe/frame.hpp"

namespace vpipe {

/// What becomes of HLG and PQ. `automatic` keeps HDR only in a stream of more than 8 bits.
enum class Hdr { automatic, tonemap, keep };

/// The colours for a stream of frames like `first`: their own where players show those right, and else
/// BT.709.
[[nodiscard]] VPIPE_API Color color_for(const FrameFormat& first, Hdr hdr = Hdr::automatic,
                                        int bit_depth = 8);

/// The depth of an HEVC stream that keeps most of the precision of frames like `first`. It is 8 for 8-bit
/// integers, 12 for `lossless` grey of more than 10 bits, and otherwise 10.
[[nodiscard]] VPIPE_API int bit_depth_for(const FrameFormat& first, bool lossless = false);

/// `FrameColor::peak_nits`, by a stream's MaxCLL and its mastering display's peak. Either is 0 if it is
/// unknown.
[[nodiscard]] VPIPE_API float hdr_peak_nits(double max_cll, double mastering_peak);

/// What players take a picture's matrix for if it has no tag: BT.601 at standard definition, or else BT.709.
[[nodiscard]] VPIPE_API int presumed_matrix(int width, int height);

/// The conversion stage on the CPU. It gives the pictures that an `Encoder` makes of the same frames.
/// One thread at a time.
class VPIPE_API Converter {
 public:
  /// Throws `Error` unless `format` is valid.
  explicit Converter(const VideoFormat& format);

  Converter(Converter&& other) noexcept;
  Converter& operator=(Converter&& other) noexcept;
  ~Converter();

  /// Writes `frame`, which is in host memory, into `picture`, which has the stream's size and depth. It
  /// allocates only when the frames' format changes.
  void convert(const Frame& frame, const MutablePicture& picture);

  /// `FrameStats::clipped`, of the last frame.
  [[nodiscard]] std::optional<double> clipped() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace vpipe
