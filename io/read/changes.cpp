#include "read/changes.hpp"

#include <cmath>
#include <utility>

#include "log.hpp"
#include "read/video_format.hpp"

namespace vpipe::io {
namespace {

bool differ(int a, int b) {
  return a != b && a != kUnspecified && b != kUnspecified;
}

}  // namespace

Changes::Looks::Looks(const AVFrame& frame)
    : width(frame.width),
      height(frame.height),
      shape(frame.sample_aspect_ratio.num > 0 ? av_q2d(frame.sample_aspect_ratio) * width / height : 0),
      matrix(is_rgb(frame)                           ? kUnspecified
             : frame.colorspace == AVCOL_SPC_BT470BG ? AVCOL_SPC_SMPTE170M
                                                     : frame.colorspace),
      transfer(is_hdr(frame) ? frame.color_trc : AVCOL_TRC_BT709) {}

Changes::Changes(std::string name, const AVFrame& first, const VideoFormat& format)
    : name_(std::move(name)), first_(first), format_(format) {}

void Changes::check(const AVFrame& frame) {
  const Looks looks(frame);
  const auto when = [&] { return " at " + seconds_text(frame.pts); };
  if ((looks.width != first_.width || looks.height != first_.height) && !std::exchange(said_size_, true)) {
    log_note(name_ + ": the size changes to " + size_text(looks.width, looks.height) + when() +
             "; every frame is scaled to " + size_text(format_.width, format_.height));
  }
  const bool reshaped =
      looks.shape > 0 && first_.shape > 0 && std::abs(looks.shape / first_.shape - 1) > 0.03;
  if (reshaped && !std::exchange(said_shape_, true)) {
    log_warning(name_ + ": the display aspect changes" + when() +
                "; the output keeps the first, and stretches");
  }
  const bool recoloured = differ(looks.matrix, first_.matrix) || differ(looks.transfer, first_.transfer);
  if (recoloured && !std::exchange(said_colours_, true)) {
    log_warning(name_ + ": the colour space changes" + when() +
                "; the output keeps the first, so colours shift");
  }
}

}  // namespace vpipe::io
