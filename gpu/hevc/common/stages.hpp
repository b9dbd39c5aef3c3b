#pragma once
// HEVC's stages. Each is in the file of its name, and gpu/hevc/encode_picture.cpp puts them in order.

#include "gpu/hevc/common/picture_job.hpp"
#include "gpu/runtime/launch.hpp"

namespace vpipe::gpu::hevc {

using Pictures = Launch<PictureJob>;

/// Intra modes are planned before their neighbours are decoded. A key picture has only its source for those,
/// so it may be planned and coded again.
enum class Pass { all, replanned_keys };

constexpr bool takes_part(const PictureJob& job, Pass pass) {
  return pass == Pass::all || (job.intra() && job.effort.replans_keys);
}

// motion/
void search_motion(const Pictures& pictures);
void share_motion(const Pictures& pictures);
void choose_units(const Pictures& pictures);
void derive_inter_syntax(const Pictures& pictures);

// residual/
void code_inter(const Pictures& pictures);
void predict_qps(const Pictures& pictures);

// intra/
void plan_intra(const Pictures& pictures, Pass pass);
void order_intra(const Pictures& pictures, Pass pass);
void code_intra(const Pictures& pictures, Pass pass);

// filter/
void deblock(const Pictures& pictures);
void choose_offsets(const Pictures& pictures);
void finish_picture(const Pictures& pictures);

// entropy/
void price_bins(const Pictures& pictures);
void binarise(const Pictures& pictures);
void write_cabac(const Pictures& pictures);

}  // namespace vpipe::gpu::hevc
