#pragma once

#include <array>
#include <cstdint>

#include "src/plan/picture_plan.hpp"
#include "src/plan/sample_grid.hpp"

namespace vpipe {

/// What a picture of a fixed camera's background adds to `qp`, in place of the cascade's offset or a key
/// picture's.
QpQ8 background_offset(const PicturePlan& plan, QpQ8 qp, int idr_period);

/// Decides when a stream with no look-ahead has a long-term reference, and which picture that is. It is a
/// picture of a fixed camera's background, or the last that showed a screen before something covered it.
class LongTermPlanner {
 public:
  explicit LongTermPlanner(const CodingTools& tools);

  /// Takes every picture in turn, with its frame's grid.
  LongTermUse next(const PicturePlan& plan, const SampleGrid& grid);
  /// Whether the last picture is a still one that may come back, so that no scene cut should empty the DPB.
  [[nodiscard]] bool shows_screen() const;

 private:
  /// A frame is compared with the one this far before it. Further shows slower pans, but more is covered.
  static constexpr int kSpan = 8;

  [[nodiscard]] const SampleGrid& earlier(std::int64_t frames) const {
    return grids_[(seen_ - frames) % kSpan];
  }
  [[nodiscard]] bool wants_background(const PicturePlan& plan) const;
  void watch(const PicturePlan& plan, const SampleGrid& grid, bool covers);

  int idr_period_;
  bool follows_cameras_;  ///< If not, it keeps only screens.

  std::array<SampleGrid, kSpan> grids_{};  ///< A ring of the latest frames' grids.
  std::int64_t seen_ = 0;                  ///< How many frames the scene has had.
  int trust_ = 0;           ///< It rises with each frame of a fixed camera, and falls with each other frame.
  int still_frames_ = 0;    ///< The last picture's.
  int passing_frames_ = 0;  ///< The frames in a row, up to `kSpan`, in which something passed a fixed camera.
  int frames_to_last_ = 0;  ///< How many more of those the long-term reference is to last.
  bool holds_ = false;      ///< Whether the DPB has a long-term reference.
  bool offers_last_ = false;  ///< Whether the last picture is a key picture, or one of the background.
};

}  // namespace vpipe
