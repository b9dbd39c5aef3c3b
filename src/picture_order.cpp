#include "picture_order.hpp"

#include <algorithm>

namespace vpipe {
namespace {

/// The whole GOP inherits an I-frame's quality, so it is worth more bits.
constexpr int kIntraQpOffset = -3;

}  // namespace

PictureOrder::PictureOrder(const Settings& settings)
    : gop_(settings.gop), qp_(settings.qp.value_or(kDefaultQp)) {}

PicturePlan PictureOrder::next(bool scene_cut) {
  if (scene_cut || frames_in_gop_ == gop_) frames_in_gop_ = 0;
  const bool idr = frames_in_gop_ == 0;
  if (idr) idr_pic_id_ ^= 1;  // 7.4.3: successive IDR pictures must differ in it.
  return {idr, idr ? std::max(qp_ + kIntraQpOffset, 0) : qp_, frames_in_gop_++, idr_pic_id_};
}

}  // namespace vpipe
