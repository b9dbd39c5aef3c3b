#pragma once

#include "src/plan/picture_plan.hpp"
#include "vpipe/frame.hpp"

namespace vpipe {

/// Of a P picture, in 256ths. For an average bitrate it is a guess, which the look-ahead prices its matches
/// at.
int planned_qp(const VideoFormat& format, const Settings& settings);

/// The whole QP of about the same quality, were it fixed.
int equivalent_qp(const VideoFormat& format, const Settings& settings);

/// Gives a picture its QP, its price of a bit and its temporal filter, from its place in the hierarchy.
class PictureQuality {
 public:
  PictureQuality(const VideoFormat& format, const Settings& settings);

  /// In coding order.
  void set(PicturePlan& plan);

 private:
  [[nodiscard]] int qp_offset(const PicturePlan& plan) const;
  [[nodiscard]] int still_offset(const PicturePlan& plan) const;

  CodingTools tools_;
  // In 256ths.
  int qp_;
  int still_offset_ = 0;
};

}  // namespace vpipe
