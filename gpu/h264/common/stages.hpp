#pragma once

// H.264's stages. Most are in the file of their name, and gpu/h264/encode_picture.cpp puts them in order.

#include "gpu/h264/common/picture_job.hpp"
#include "gpu/runtime/launch.hpp"

namespace vpipe::gpu::h264 {

using Pictures = Launch<PictureJob>;

/// A key picture has no reference whose prices a trellis could take. So it learns its own, and is coded
/// again.
enum class Pass { all, recoded_keys };

constexpr bool takes_part(const PictureJob& job, Pass pass) {
  return pass == Pass::all || (job.intra() && job.effort.intra_trellis && job.as_reference != nullptr);
}

// motion/
void propose_motion(const Pictures& pictures);
void choose_proposals(const Pictures& pictures);
void choose_motion(const Pictures& pictures, int search);
void try_candidates(const Pictures& pictures, int search);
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
void code_intra(const Pictures& pictures, Pass pass);

// filter/
void deblock(const Pictures& pictures);
void interpolate(const Pictures& pictures);

// entropy/
void tally_bins(const Pictures& pictures, Pass pass);
void price_bins(const Pictures& pictures, Pass pass);
void binarise(const Pictures& pictures);
void write_cabac(const Pictures& pictures);
void write_cavlc(const Pictures& pictures);
void pack_cavlc(const Pictures& pictures);
void escape_slices(const Pictures& pictures);

}  // namespace vpipe::gpu::h264
