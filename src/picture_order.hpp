#pragma once

#include "vpipe/settings.hpp"

namespace vpipe {

/// How one frame is to be coded.
struct PicturePlan {
  bool idr = true;
  int qp = 0;
  int frames_since_idr = 0;
  int idr_pic_id = 0;
};

/// Gives each frame, in display order, its type and QP.
class PictureOrder {
 public:
  explicit PictureOrder(const Settings& settings);

  PicturePlan next(bool scene_cut);

 private:
  int gop_;
  int qp_;
  int frames_in_gop_ = 0;
  int idr_pic_id_ = 1;
};

}  // namespace vpipe
