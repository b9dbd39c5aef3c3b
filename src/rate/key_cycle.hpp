#pragma once

#include "src/base/fixed_point.hpp"
#include "src/image/geometry.hpp"
#include "src/plan/coding_tools.hpp"
#include "src/rate/forecast.hpp"

namespace vpipe {

/// Says when all of the picture will next be coded anew, unless a scene cut comes first. That is done by a
/// key picture, or by a run of pictures with a band of intra refresh, which count here as small key pictures.
/// A `position` is a number of frames since the last IDR picture.
class KeyCycle {
 public:
  KeyCycle(const Geometry& size, const CodingTools& tools);

  /// The frames from one run to the next.
  [[nodiscard]] int period() const { return period_; }
  /// How many key pictures there are in a row.
  [[nodiscard]] int run() const { return run_; }
  /// The complexity of each of them, if the whole picture has `intra_complexity`.
  [[nodiscard]] ComplexityQ4 key_complexity(ComplexityQ4 intra_complexity) const;

  /// The frames from `position` to the next key picture.
  [[nodiscard]] int frames_to_key(int position) const;
  [[nodiscard]] Tail tail(int position, int pictures) const;

  /// How much of a run's bits should have been saved before the frame at `position`.
  [[nodiscard]] ShareQ8 phase(int position) const;

 private:
  [[nodiscard]] int keys_before(int position) const;

  int period_;
  int run_ = 1;
  ShareQ8 share_ = 256;
};

}  // namespace vpipe
