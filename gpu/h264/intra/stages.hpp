#pragma once

// The steps of `code_intra`. Each is in the file of its name, but `code_planned_intra` is in code_intra.cu.

#include "gpu/h264/common/stages.hpp"

namespace vpipe::gpu::h264 {

void order_intra(const Pictures& pictures, Pass pass);
void plan_intra(const Pictures& pictures, Pass pass);
void code_planned_intra(const Pictures& pictures, Pass pass);

}  // namespace vpipe::gpu::h264
