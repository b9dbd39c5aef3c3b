#pragma once

// The stages of a picture, in order. Each is in the file of its name.

#include "gpu/h264/picture_job.hpp"
#include "gpu/runtime/launch.hpp"

namespace vpipe::gpu {

using Pictures = Launch<PictureJob>;

void estimate_intra_cost(const Pictures& pictures);

void choose_motion(const Pictures& pictures, int search);
void sweep_motion(const Pictures& pictures, int search);
void refresh(const Pictures& pictures);
void code_inter(const Pictures& pictures);
void order_intra(const Pictures& pictures);
void code_intra(const Pictures& pictures);
void inherit_qp(const Pictures& pictures);
void deblock(const Pictures& pictures);
void interpolate(const Pictures& pictures);

void derive_inter_syntax(const Pictures& pictures);
void binarise(const Pictures& pictures);
void cut_tiles(const Pictures& pictures);
void write_cabac(const Pictures& pictures);
void write_cavlc(const Pictures& pictures);
void pack(const Pictures& pictures);
void escape(const Pictures& pictures);

/// What needs no reference, and so need not wait for earlier pictures.
inline void prepare_pictures(const Pictures& pictures) {
  estimate_intra_cost(pictures);
}

// The next three take a round of pictures: none predicts from another, and either all are B pictures or none.

inline void choose_modes(const Pictures& pictures) {
  for (int search = 0; search < kMaxSearches; ++search) {
    choose_motion(pictures, search);
    sweep_motion(pictures, search);
  }
}

inline void code_macroblocks(const Pictures& pictures) {
  refresh(pictures);
  code_inter(pictures);
  order_intra(pictures);
  code_intra(pictures);
  inherit_qp(pictures);
}

inline void make_references(const Pictures& pictures) {
  deblock(pictures);
  interpolate(pictures);
}

/// From macroblocks to bytes in host memory. Each picture takes one
/// of the two entropy coders.
inline void write_slices(const Pictures& pictures) {
  derive_inter_syntax(pictures);
  binarise(pictures);
  cut_tiles(pictures);
  write_cabac(pictures);
  write_cavlc(pictures);
  pack(pictures);
  escape(pictures);
}

}  // namespace vpipe::gpu
