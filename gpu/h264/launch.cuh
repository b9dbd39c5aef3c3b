#pragma once

#include "h264/encode.hpp"
#include "runtime/kernel.cuh"

namespace vpipe::gpu {

/// Pictures that are coded together are all B pictures, or none.
inline bool are_b(const Pictures& pictures) {
  return pictures.host_jobs[pictures.first].type == PictureType::b;
}

template <template <int kLists> class Kernel>
void launch_for_lists(Stage stage, const Pictures& pictures) {
  are_b(pictures) ? launch(Kernel<2>{}, stage, pictures) : launch(Kernel<1>{}, stage, pictures);
}

}  // namespace vpipe::gpu
