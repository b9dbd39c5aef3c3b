#pragma once

#include <algorithm>
#include <cmath>
#include <new>
#include <span>

#include "io/base/ffmpeg.hpp"
#include "vpipe/settings.hpp"

namespace vpipe::io {

/// Gives `frame` a region of interest for each of its macroblocks, from `Directions::qp_offsets`.
inline void attach_regions(AVFrame& frame, std::span<const float> offsets) {
  constexpr int kWholeRangeQ8 = 256 * kMaxQp;  // libavcodec counts an offset as a share of it.
  AVFrameSideData* side = av_frame_new_side_data(&frame, AV_FRAME_DATA_REGIONS_OF_INTEREST,
                                                 offsets.size() * sizeof(AVRegionOfInterest));
  if (side == nullptr) throw std::bad_alloc();
  auto* regions = reinterpret_cast<AVRegionOfInterest*>(side->data);
  const int columns = (frame.width + 15) / 16;
  for (int i = 0; i < std::ssize(offsets); ++i) {
    const int left = 16 * (i % columns);
    const int top = 16 * (i / columns);
    const float offset = std::isnan(offsets[i]) ? 0 : std::clamp<float>(offsets[i], -kMaxQp, kMaxQp);
    regions[i] = {sizeof(AVRegionOfInterest),
                  top,
                  top + 16,
                  left,
                  left + 16,
                  {static_cast<int>(256 * offset), kWholeRangeQ8}};
  }
}

}  // namespace vpipe::io
