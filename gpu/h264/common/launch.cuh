#pragma once

#include "gpu/h264/common/stages.hpp"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::h264 {

/// Launches the kernel with two reference lists for B pictures, and with one for others. Pictures that are
/// coded together are all B pictures, or none is.
template <template <int kLists> class Kernel, class... Members>
void launch_for_lists(Stage stage, const Pictures& pictures, Members... members) {
  if (pictures.host_jobs[pictures.first].type == PictureType::b) {
    launch(Kernel<2>{members...}, stage, pictures);
  } else {
    launch(Kernel<1>{members...}, stage, pictures);
  }
}

}  // namespace vpipe::gpu::h264
