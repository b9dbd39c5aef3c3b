#pragma once

#include "src/coding_tools.hpp"
#include "src/geometry.hpp"

namespace vpipe {

inline constexpr int kMaxBatchFrames = 16;
/// One stream's anchors encode in turn, so more of them in a batch would only hold back the first one's
/// packet. It bounds a stream's frames in an analysis batch too.
inline constexpr int kMaxBatchRounds = 4;

/// How many frames of a stream can be in each part of the pipeline. None of them changes its bytes.
struct Rings {
  /// For a backend that only analyses.
  Rings(const Geometry& size, int most_frames);
  Rings(const Geometry& size, const CodingTools& tools);

  int inputs;      ///< From their submission to the end of their analysis.
  int frames;      ///< From the oldest whose packet is not yet released to the newest.
  int coded;       ///< From the start of their encoding until their packet is released.
  int references;  ///< Being encoded, of those that others predict from.
  int batch;       ///< In one batch that encodes.
};

}  // namespace vpipe
