#pragma once

#include "src/image/geometry.hpp"
#include "src/plan/picture_plan.hpp"
#include "src/plan/tuning.hpp"

namespace vpipe {

/// Says where the band of intra refresh is. That follows from a picture's distance from its IDR picture
/// alone, so one that steps back over lost pictures takes on their bands, and every period still ends clean.
class RefreshCycle {
 public:
  /// `tools` must have a `refresh_period`.
  RefreshCycle(const Geometry& size, const CodingTools& tools);

  /// The most rows that a picture with no motion has to code as intra.
  [[nodiscard]] int most_intra_rows() const;

  /// For a P picture that has its list. Takes from that a reference that would undo a finished crossing.
  void set(PicturePlan& plan) const;

  /// The pictures in which the band crosses. It takes at least a row in each, and then rests.
  [[nodiscard]] int crossing() const { return std::min({period_, rows_, kLongestCrossing}); }

 private:
  /// The rows that all bands have covered, up to and with that picture's.
  [[nodiscard]] std::int64_t covered(int frames_since_idr) const;

  int rows_;
  int period_;
  int recovery_frames_;
};

}  // namespace vpipe
