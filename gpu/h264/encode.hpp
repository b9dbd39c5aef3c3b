#pragma once

// The stages of a picture, in order. Each is in the file of its name.

#include "h264/picture_job.hpp"
#include "runtime/launch.hpp"

namespace vpipe::gpu {

using Pictures = Launch<PictureJob>;

void estimate_intra_cost(const Pictures& pictures);

void choose_motion(const Pictures& pictures);
void code_inter(const Pictures& pictures);
void code_intra(const Pictures& pictures);
void deblock(const Pictures& pictures);
void interpolate(const Pictures& pictures);

void write_cavlc(const Pictures& pictures);
void pack(const Pictures& pictures);
void escape(const Pictures& pictures);

/// What needs no reference, and so need not wait for earlier pictures.
inline void prepare_pictures(const Pictures& pictures) {
  estimate_intra_cost(pictures);
}

/// From source pictures to macroblocks and the next references. At most one picture of each stream.
inline void code_pictures(const Pictures& pictures) {
  choose_motion(pictures);
  code_inter(pictures);
  code_intra(pictures);
  deblock(pictures);
  interpolate(pictures);
}

/// From macroblocks to bytes in host memory. No later picture waits for this.
inline void write_slices(const Pictures& pictures) {
  write_cavlc(pictures);
  pack(pictures);
  escape(pictures);
}

}  // namespace vpipe::gpu
