#pragma once

#include "src/base/fixed_point.hpp"
#include "src/plan/picture_plan.hpp"
#include "vpipe/frame.hpp"

namespace vpipe {

/// The QP of a P picture. For an average bitrate it is a guess, at which the look-ahead prices its matches.
QpQ8 planned_qp(const VideoFormat& format, const Settings& settings);

/// The fixed, whole QP that would give about the same quality.
int equivalent_qp(const VideoFormat& format, const Settings& settings);

/// Gives a picture its QP, its lambda and its temporal filter, from its place in the hierarchy.
class PictureQuality {
 public:
  PictureQuality(const VideoFormat& format, const Settings& settings);

  /// Takes pictures in coding order.
  void set(PicturePlan& plan);

 private:
  [[nodiscard]] QpQ8 qp_offset(const PicturePlan& plan) const;
  [[nodiscard]] ShareQ8 filter_strength(const PicturePlan& plan) const;
  [[nodiscard]] QpQ8 still_offset(const PicturePlan& plan) const;

  CodingTools tools_;
  QpQ8 qp_;
  bool is_blind_;  ///< See `kBlindIntraOffset`.
  std::optional<int> i_qp_;
  std::optional<int> b_qp_;
  QpQ8 still_offset_ = 0;
};

}  // namespace vpipe
