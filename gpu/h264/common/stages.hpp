#pragma once

// H.264's stages. Each is in the file of its name, and gpu/h264/encode_picture.cpp puts them in order.

#include "gpu/h264/common/picture_job.hpp"
#include "gpu/runtime/launch.hpp"

namespace vpipe::gpu::h264 {

using Pictures = Launch<PictureJob>;

// motion/
void propose_motion(const Pictures& pictures);
void choose_proposals(const Pictures& pictures);
void choose_motion(const Pictures& pictures, int search);
void sweep_motion(const Pictures& pictures, int search);
void force_skips(const Pictures& pictures);
void force_refresh(const Pictures& pictures);
void derive_inter_syntax(const Pictures& pictures);

// residual/
void predict_inter(const Pictures& pictures);
void code_inter(const Pictures& pictures);
void inherit_qp(const Pictures& pictures);

// intra/
void estimate_intra_cost(const Pictures& pictures);
void code_intra(const Pictures& pictures);

// filter/
void deblock(const Pictures& pictures);
void interpolate(const Pictures& pictures);

// entropy/
void binarise(const Pictures& pictures);
void write_cabac(const Pictures& pictures);
void write_cavlc(const Pictures& pictures);
void pack_cavlc(const Pictures& pictures);
void escape_slices(const Pictures& pictures);

}  // namespace vpipe::gpu::h264
