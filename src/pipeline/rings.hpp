#pragma once

#include "src/image/geometry.hpp"
#include "src/plan/coding_tools.hpp"

namespace vpipe {

inline constexpr int kMaxBatchFrames = 16;
/// The most anchors that one stream has in a batch. They are encoded in turn, so more would only hold back
/// the first one's packet. It also bounds the frames that a stream has in a batch of the analysis.
inline constexpr int kMaxBatchRounds = 4;

/// How many frames of a stream can be in each part of the pipeline. None of these changes its bytes.
struct Rings {
  /// For a backend that only analyses.
  Rings(const Geometry& size, int most_frames);
  Rings(const Geometry& size, const CodingTools& tools);

  /// Whether frames come at a camera's pace. The control thread does not spin for such a stream, and its
  /// batches run beside those of others.
  [[nodiscard]] bool is_live() const { return frames <= kLiveFramesHeld; }

  int inputs;      ///< The frames between their submission and the end of their analysis.
  int frames;      ///< The frames from the oldest whose packet is not yet released to the newest.
  int coded;       ///< The frames between the start of their encoding and the release of their packets.
  int references;  ///< The reference pictures that are being encoded.
  int batch;       ///< The frames in one batch that encodes.
};

}  // namespace vpipe
