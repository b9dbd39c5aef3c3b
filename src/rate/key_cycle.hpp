#pragma once

#include "src/image/geometry.hpp"
#include "src/plan/coding_tools.hpp"
#include "src/rate/forecast.hpp"

namespace vpipe {

/// When all of the picture will next be coded anew, unless a scene cut comes first: by a key picture, or by a
/// run of pictures with a band of intra refresh. Here those count as small key pictures. A `position` is a
/// number of frames since the last IDR picture.
class KeyCycle {
 public:
  KeyCycle(const Geometry& size, const CodingTools& tools);

  /// In frames.
  [[nodiscard]] int period() const { return period_; }
  /// How many key pictures there are in a row.
  [[nodiscard]] int run() const { return run_; }
  /// What each of them takes, if all of the picture takes `intra_complexity`.
  [[nodiscard]] int key_complexity(int intra_complexity) const;

  /// The frames from `position` to the next key picture.
  [[nodiscard]] int frames_to_key(int position) const;
  [[nodiscard]] Tail tail(int position, int pictures) const;

  /// In 256ths: how much of a run's bits should have been put by, before the frame at `position`.
  [[nodiscard]] int phase(int position) const;

 private:
  [[nodiscard]] int keys_before(int position) const;

  int period_;
  int run_ = 1;
  int share_ = 256;
};

}  // namespace vpipe
