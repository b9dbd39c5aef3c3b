#pragma once

#include "picture_plan.hpp"
#include "vpipe/frame.hpp"

namespace vpipe {

/// Gives a picture its QP, its price of a bit and its temporal filter, from its place in the hierarchy.
class PictureQuality {
 public:
  PictureQuality(const VideoFormat& format, const Settings& settings);

  void set(PicturePlan& plan) const;

 private:
  [[nodiscard]] int qp_offset(const PicturePlan& plan) const;

  CodingTools tools_;
  int qp_;  ///< In 256ths.
};

}  // namespace vpipe
