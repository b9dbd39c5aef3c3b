#pragma once

namespace vpipe::gpu::h264 {

// `predict_inter` leaves these bits in the `cbp` of a macroblock whose error could pay for a residual, and
// `code_inter` replaces them.
inline constexpr int kWantsLuma = 1;
inline constexpr int kWantsChroma = 2;

}  // namespace vpipe::gpu::h264
