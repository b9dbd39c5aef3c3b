#pragma once

#include <cstdint>

#include "src/image/geometry.hpp"
#include "src/plan/coding_tools.hpp"

namespace vpipe {

inline constexpr int kMaxBatchFrames = 128;
/// The longest chain of anchors that one stream has in a batch. They are encoded in turn, so more would only
/// hold back the first one's packet.
inline constexpr int kMaxBatchRounds = 8;

/// How many frames of a stream can be in each part of the pipeline. None of these changes its bytes.
struct Rings {
  /// For a backend that only analyses.
  Rings(const Geometry& size, int most_frames);
  /// See `Backend::load`. A stream needs less work in flight where others help to fill the GPU.
  Rings(const Geometry& size, const CodingTools& tools, Preset preset = Preset::medium,
        std::int64_t load = 0);

  /// Whether frames come at a camera's pace. The control thread does not spin for such a stream.
  [[nodiscard]] bool is_live() const { return frames <= kLiveFramesHeld; }

  int inputs;          ///< The frames between their submission and the end of their analysis.
  int pyramids;        ///< The frames from the oldest that the look-ahead still reads to the newest.
  int frames;          ///< The frames from the oldest whose packet is not yet released to the newest.
  int coded;           ///< The frames between the start of their encoding and the release of their packets.
  int references;      ///< The anchors that are being encoded, and that other pictures predict from.
  int analysis_batch;  ///< The frames in one batch of the analysis.
  int batch;           ///< The frames in one batch that encodes.

  int mini_gop = 1;  ///< The frames in its longest mini-GOP.
  /// Whether a batch takes whole GOPs, so that it waits for no other batch.
  bool batches_gops = false;
  /// Whether an IDR picture is encoded beside the pictures before it, rather than after them.
  bool overlaps_gops = false;
};

}  // namespace vpipe
