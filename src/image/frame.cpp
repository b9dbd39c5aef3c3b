#include "vpipe/frame.hpp"

#include <cstring>

namespace vpipe {

void copy_picture(const Picture& from, const MutablePicture& to, int width, int height) {
  for (int plane = 0; plane < 3; ++plane) {
    const int shift = plane == 0 ? 0 : 1;
    for (int y = 0; y < height >> shift; ++y) {
      std::memcpy(to[plane].row(y), from[plane].row(y), width >> shift);
    }
  }
}

void copy_picture(const Picture& from, const MutablePicture& to, const VideoFormat& format) {
  copy_picture(from, to, format.width * format.sample_bytes(), format.height);
}

}  // namespace vpipe
