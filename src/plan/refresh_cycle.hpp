#pragma once

#include "src/image/geometry.hpp"
#include "src/plan/picture_plan.hpp"
#include "src/plan/tuning.hpp"

namespace vpipe {

/// Says where the band of intra refresh is. That depends only on a picture's distance from its IDR picture.
/// So a picture whose reference lies before some lost ones covers their bands too, and every period still
/// ends clean.
class RefreshCycle {
 public:
  /// `tools` must have a `refresh_period`.
  RefreshCycle(const Geometry& size, const CodingTools& tools);

  /// The most rows that a picture with no motion has to code as intra.
  [[nodiscard]] int most_intra_rows() const;

  /// Sets the band of a P picture that has its list, and drops from that list a reference that would undo a
  /// finished crossing.
  void set(PicturePlan& plan) const;

  /// How many pictures the band takes to cross. It covers at least a row in each, and then rests.
  [[nodiscard]] int crossing() const { return crossing_; }

 private:
  /// How many rows all bands have covered, including that picture's.
  [[nodiscard]] std::int64_t covered(int frames_since_idr) const;

  int rows_;
  int period_;
  int crossing_;
  int recovery_frames_;
};

}  // namespace vpipe
