// Turns a picture's slices into NAL units, and tells the host and rate control their size.

#include "gpu/cabac/escape.cuh"
#include "gpu/h264/common/stages.hpp"

namespace vpipe::gpu::h264 {

void escape_slices(const Pictures& pictures) {
  launch(EscapeSlices<PictureJob>{}, &StageTimes::entropy_us, pictures);
}

}  // namespace vpipe::gpu::h264
