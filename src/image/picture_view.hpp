#pragma once

#include "src/image/image.hpp"
#include "vpipe/frame.hpp"

namespace vpipe {

/// The public view of an internal picture.
inline MutablePicture view_of(const Yuv& yuv) {
  MutablePicture picture;
  for (int i = 0; i < 3; ++i) picture[i] = {yuv.plane(i).data, yuv.plane(i).width};
  return picture;
}

inline Picture read_only(const Yuv& yuv) {
  return as_picture(view_of(yuv));
}

}  // namespace vpipe
