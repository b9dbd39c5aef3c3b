#pragma once

// macroblock_layer (7.3.5) up to the residual, for both entropy coders.

#include "gpu/h264/common/macroblock_warp.cuh"

namespace vpipe::gpu::h264 {

/// Calls `visit(index)` for each bit that is set in `mask`, from the lowest.
template <class Visit>
VPIPE_DEVICE void for_each_bit(std::uint32_t mask, Visit visit) {
#pragma unroll 1
  for (; mask != 0; mask &= mask - 1) visit(lowest_bit(mask));
}

/// Where a neighbouring block is. `index` is its macroblock's, or -1 outside the slice.
struct Adjacent {
  int index;
  int block;
};

/// A macroblock among its neighbours, as the syntax sees it.
struct MacroblockLayer {
  const PictureJob& job;
  MbPosition pos;
  Macroblock::Header header;
  InterSyntax::Header inter;

  VPIPE_DEVICE MacroblockLayer(const PictureJob& picture, int index)
      : job(picture),
        pos(MbPosition::at(index, job)),
        header(job.macroblocks[index].header),
        inter(job.syntax[index].header) {}

  VPIPE_DEVICE bool starts_slice() const { return pos.x == 0 && !pos.has_top; }

  /// The block to the left of `block` for `side` 0, or above it for `side` 1. `last` is the macroblock's last
  /// row and column: 3 for 4 by 4 blocks, and 1 for 2 by 2.
  VPIPE_DEVICE Adjacent adjacent(int side, int block, int last) const {
    const int column = block_column(block) - (1 - side);
    const int row = block_row(block) - side;
    int index = pos.index;
    if (column < 0) index = pos.x > 0 ? index - 1 : -1;
    if (row < 0) index = pos.has_top ? index - job.size.mb_width : -1;
    return {index, block_at(column & last, row & last)};
  }

  /// Like `adjacent`, for any of the blocks that `total_coeff` numbers.
  VPIPE_DEVICE Adjacent adjacent_block(int side, int block) const {
    const int base = block < kLumaBlocks ? 0 : block & ~3;
    const Adjacent found = adjacent(side, block - base, block < kLumaBlocks ? 3 : 1);
    return {found.index, base + found.block};
  }

  /// -1 if the block's mode is the predicted one (8.3.1.1), else rem_intra4x4_pred_mode.
  VPIPE_DEVICE int remaining_mode(int block) const {
    const auto mode_of = [&](Adjacent at) -> int {
      return at.index < 0 ? -1 : job.macroblocks[at.index].intra_modes[at.block];
    };
    const int predicted =
        predicted_intra4x4_mode(mode_of(adjacent(0, block, 3)), mode_of(adjacent(1, block, 3)));
    const int mode = mode_of({pos.index, block});
    return mode == predicted ? -1 : mode < predicted ? mode : mode - 1;
  }

  /// The mb_qp_delta of macroblock `index`, or 0 if it sends none.
  VPIPE_DEVICE int mb_qp_delta(int index) const {
    const int delta = job.macroblocks[index].header.qp -
                      (job.slicing.breaks_at(index) ? job.slice_qp() : job.macroblocks[index - 1].header.qp);
    return delta < -26 ? delta + 52 : delta > 25 ? delta - 52 : delta;
  }

  /// The lists of the partition that starts at `quadrant`: 1 for list 0, 2 for list 1, 3 for both and 0 for
  /// direct. That is also a B picture's sub_mb_type.
  VPIPE_DEVICE int lists_at(int quadrant) const {
    return (inter.sent >> quadrant & 1) | (inter.sent >> (3 + quadrant) & 2);
  }

  VPIPE_DEVICE int b_type() const {  // Table 7-14
    if (inter.direct == 15) return 0;
    if (inter.shape == Shape::p16x16) return lists_at(0);
    if (inter.shape == Shape::p8x8) return 22;
    const int pair = 3 * (lists_at(0) - 1) + lists_at(first_quadrant(inter.shape, 1)) - 1;
    return 2 * static_cast<int>(0xa98735642 >> 4 * pair & 15) + (inter.shape == Shape::p8x16 ? 1 : 0);
  }

  /// Has `coder` write element `i`, if the macroblock has it. The 32 are in the order of the syntax.
  template <class Coder>
  VPIPE_DEVICE void write_element(int i, Coder& coder) const {
    if (i == 0) return write_type(coder);
    if (header.kind == MbKind::pcm) return;
    if (i >= 29) return write_last_element(i - 29, coder);
    if (header.kind != MbKind::inter) {
      if (i - 1 == kLumaBlocks) coder.intra_chroma_pred_mode();
      if ((sent_modes() >> (i - 1) & 1) != 0) coder.intra_mode(remaining_mode(i - 1));
    } else if (i < 5) {
      if (has_sub_types()) coder.sub_mb_type(lists_at(i - 1));
    } else if (const int place = i < 13 ? i - 5 : (i - 13) / 2; (inter.sent >> place & 1) != 0) {
      i < 13 ? write_ref_idx(place, coder) : write_mvd(place, (i - 13) % 2, coder);
    }
  }

  /// Has `coder` write all the elements in turn.
  template <class Coder>
  VPIPE_DEVICE void write_elements(Coder& coder) const {
    write_type(coder);
    if (header.kind == MbKind::pcm) return;
    if (header.kind == MbKind::inter) {
      for_each_bit(has_sub_types() ? 15 : 0, [&](int quadrant) { coder.sub_mb_type(lists_at(quadrant)); });
      for_each_bit(inter.sent, [&](int place) { write_ref_idx(place, coder); });
      for_each_bit(inter.sent, [&](int place) {
        write_mvd(place, 0, coder);
        write_mvd(place, 1, coder);
      });
    } else {
      for_each_bit(sent_modes(), [&](int block) { coder.intra_mode(remaining_mode(block)); });
      coder.intra_chroma_pred_mode();
    }
#pragma unroll
    for (int i = 0; i < 3; ++i) write_last_element(i, coder);
  }

 private:
  VPIPE_DEVICE bool has_sub_types() const {
    return inter.shape == Shape::p8x8 && inter.direct != 15;
  }

  /// A bit for each luma block at which an intra mode is sent.
  VPIPE_DEVICE std::uint32_t sent_modes() const {
    return header.kind != MbKind::intra_blocks ? 0 : header.transform_8x8 ? 0x1111 : 0xffff;
  }

  template <class Coder>
  VPIPE_DEVICE void write_type(Coder& coder) const {
    coder.mb_type();
    if (header.kind == MbKind::intra_blocks && job.transform_8x8) coder.transform_size_8x8_flag();
  }

  // In these two, `place` is a bit of `InterSyntax::Header::sent`.
  template <class Coder>
  VPIPE_DEVICE void write_ref_idx(int place, Coder& coder) const {
    if (job.list_sizes[place >> 2] > 1) coder.ref_idx(place >> 2, place & 3, inter.far >> place & 1);
  }

  template <class Coder>
  VPIPE_DEVICE void write_mvd(int place, int component, Coder& coder) const {
    coder.mvd(place >> 2, place & 3, component, job.syntax[pos.index].mvd[place >> 2][place & 3][component]);
  }

  template <class Coder>
  VPIPE_DEVICE void write_last_element(int i, Coder& coder) const {
    if (i == 0 && header.kind != MbKind::intra16x16) coder.coded_block_pattern();
    if (i == 1 && header.kind == MbKind::inter && (header.cbp & 15) != 0 && job.transform_8x8)
      coder.transform_size_8x8_flag();
    if (i == 2 && header.sends_qp()) coder.mb_qp_delta(mb_qp_delta(pos.index));
  }
};

}  // namespace vpipe::gpu::h264
