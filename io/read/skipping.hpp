#pragma once

#include <cstdint>
#include <optional>

#include "io/demux/demuxer.hpp"

namespace vpipe::io {

/// Where decoding starts, once the packets before it were passed over.
struct Skip {
  bool has_moved = false;
  std::int64_t packets = 0;  ///< The video's packets that were read and not decoded.
  /// Decoding starts in an open GOP, so errors up to the frame with this timestamp are no damage.
  std::optional<std::int64_t> lead_in_end{};
};

/// Brings `demuxer` to the last key frame from which the frames at `ReaderOptions::start_s` can be decoded.
/// It seeks if it can, and reads the rest of the way without decoding.
[[nodiscard]] Skip skip_to_start(Demuxer& demuxer, const ReaderOptions& options);

}  // namespace vpipe::io
