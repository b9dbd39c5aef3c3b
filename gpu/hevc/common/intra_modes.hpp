#pragma once

#include "gpu/hevc/common/picture_job.hpp"

namespace vpipe::gpu::hevc {

enum IntraMode : int {
  kPlanar,
  kDc,
  kFirstAngular,
  kHorizontal = 10,
  kFirstVertical = 18,
  kVertical = 26,
  kLastAngular = 34
};

/// The value of intra_chroma_pred_mode that takes the luma's mode.
inline constexpr int kChromaFollowsLuma = 4;

/// 8.4.3
constexpr int chroma_mode(int choice, int luma_mode) {
  if (choice == kChromaFollowsLuma) return luma_mode;
  const int mode = choice == 0 ? kPlanar : choice == 1 ? kVertical : choice == 2 ? kHorizontal : kDc;
  return mode == luma_mode ? kLastAngular : mode;
}

/// 8.4.2: candModeList.
struct ProbableModes {
  int modes[3];

  constexpr ProbableModes(int left, int above) : modes{left, above, kPlanar} {
    if (left != above) {
      modes[2] = left != kPlanar && above != kPlanar ? kPlanar
                 : left != kDc && above != kDc       ? kDc
                                                     : kVertical;
    } else if (left >= kFirstAngular) {
      modes[1] = 2 + (left + 29) % 32;
      modes[2] = 2 + (left - 1) % 32;
    } else {
      modes[0] = kPlanar;
      modes[1] = kDc;
      modes[2] = kVertical;
    }
  }

  /// For the prediction block whose corner is `at`. `mode_of(point)` gives the mode of an intra neighbour.
  template <class ModeOf>
  constexpr ProbableModes(const PictureJob& job, Point at, ModeOf mode_of)
      : ProbableModes(
            at.x > 0 && job.cell({at.x - 1, at.y}).intra() ? mode_of(Point{at.x - 1, at.y}) : int{kDc},
            at.y % (1 << kLog2Ctu) > 0 && job.cell({at.x, at.y - 1}).intra() ? mode_of(Point{at.x, at.y - 1})
                                                                             : int{kDc}) {}

  /// mpm_idx, or -1.
  [[nodiscard]] constexpr int index_of(int mode) const {
    return mode == modes[0] ? 0 : mode == modes[1] ? 1 : mode == modes[2] ? 2 : -1;
  }

  /// rem_intra_luma_pred_mode
  [[nodiscard]] constexpr int remainder_of(int mode) const {
    return mode - (modes[0] < mode ? 1 : 0) - (modes[1] < mode ? 1 : 0) - (modes[2] < mode ? 1 : 0);
  }
};

}  // namespace vpipe::gpu::hevc
