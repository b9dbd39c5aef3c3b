#pragma once

// The bins of the syntax elements before the residual (9.3.2), and their contexts (9.3.3.1.1).

#include "gpu/cabac/bins.cuh"
#include "gpu/h264/entropy/cabac_tables.cuh"
#include "gpu/h264/entropy/macroblock_layer.cuh"

namespace vpipe::gpu::h264 {

template <class Sink>
struct HeaderBins {
  const MacroblockLayer& mb;
  Sink out;

  /// Starts with the end_of_slice_flag of the macroblock before. That way I_PCM samples follow their bins.
  VPIPE_DEVICE void start() {
    if (!mb.starts_slice()) out.put(kTerminate, false);
    if (mb.job.intra()) return;
    out.put((is_b() ? 24 : 11) + count([&](int index, int) { return !mb.job.syntax[index].header.skipped; }),
            mb.inter.skipped);
  }

  /// Writes all the bins up to the residual, of a macroblock that is not skipped.
  VPIPE_DEVICE void write() {
    start();
    mb.write_elements(*this);
  }

  VPIPE_DEVICE void mb_type() {
    const bool inter = mb.header.kind == MbKind::inter;
    if (mb.job.intra()) {
      return intra_type(
          3 + count([&](int index, int) { return header_of(index).kind != MbKind::intra_blocks; }), 5, true);
    }
    if (is_b()) {
      b_type(inter ? mb.b_type() : -1);
    } else {
      out.put(14, !inter);
      const bool halves = mb.inter.shape == Shape::p16x8 || mb.inter.shape == Shape::p8x16;
      if (inter) out.put(15, halves);
      if (inter) out.put(halves ? 17 : 16, mb.inter.shape == Shape::p16x8 || mb.inter.shape == Shape::p8x8);
    }
    if (!inter) intra_type(is_b() ? 32 : 17, is_b() ? 32 : 17, false);
  }

  VPIPE_DEVICE void transform_size_8x8_flag() {
    out.put(high_profile_context(399) + count([&](int index, int) { return header_of(index).transform_8x8; }),
            mb.header.transform_8x8);
  }

  VPIPE_DEVICE void sub_mb_type(int lists) {  // Table 9-38
    if (!is_b()) return out.put(21, true);
    out.put(36, lists != 0);
    if (lists == 0) return;
    out.put(37, lists == 3);
    if (lists == 3) out.put(38, false);
    if (lists == 3) out.put(39, false);
    out.put(39, lists == 2);
  }

  VPIPE_DEVICE void ref_idx(int list, int quadrant, int value) {
    const auto far = [&](int index, int at) {
      return (mb.job.syntax[index].header.far & InterSyntax::bit(list, at)) != 0;
    };
    out.put(54 + count(far, quadrant, 2), value != 0);
    if (value != 0) out.put(58, false);
  }

  VPIPE_DEVICE void mvd(int list, int quadrant, int component, int value) {
    constexpr int kPrefix = 9;
    const int base = component == 0 ? 40 : 47;
    const int sum = count(
        [&](int index, int at) { return absolute(mb.job.syntax[index].mvd[list][at][component]); }, quadrant);
    out.put(base + (sum < 3 ? 0 : sum <= 32 ? 1 : 2), value != 0);
    if (value == 0) return;
#pragma unroll 1
    for (int i = 1; i <= minimum(absolute(value), kPrefix - 1); ++i)
      out.put(base + minimum(i + 2, 6), i < absolute(value));
    out.bypass(suffix_and_sign(absolute(value) - kPrefix, 3, value < 0));
  }

  VPIPE_DEVICE void intra_mode(int remaining) {
    out.put(68, remaining < 0);
    for (int i = 0; i < 3 && remaining >= 0; ++i) out.put(69, (remaining >> i & 1) != 0);
  }

  VPIPE_DEVICE void intra_chroma_pred_mode() {
    const int mode = mb.header.chroma_mode();
    out.put(64 + count([&](int index, int) { return header_of(index).chroma_mode() != 0; }), mode != 0);
    for (int i = 1; i <= minimum(mode, 2); ++i) out.put(67, i < mode);
  }

  VPIPE_DEVICE void coded_block_pattern() {
    const int cbp = mb.header.cbp;
#pragma unroll
    for (int quadrant = 0; quadrant < 4; ++quadrant) {
      const auto empty = [&](int index, int at) { return (header_of(index).cbp >> at & 1) == 0; };
      out.put(73 + count(empty, quadrant, 2), (cbp >> quadrant & 1) != 0);
    }
    out.put(77 + count([&](int index, int) { return header_of(index).cbp >= 16; }, 0, 2), cbp >= 16);
    if (cbp >= 16)
      out.put(81 + count([&](int index, int) { return header_of(index).cbp >= 32; }, 0, 2), cbp >= 32);
  }

  VPIPE_DEVICE void mb_qp_delta(int delta) {
    const int mapped = delta > 0 ? 2 * delta - 1 : -2 * delta;
    out.put(!mb.starts_slice() && mb.mb_qp_delta(mb.pos.index - 1) != 0 ? 61 : 60, mapped != 0);
#pragma unroll 1
    for (int i = 1; i <= mapped; ++i) out.put(i == 1 ? 62 : 63, i < mapped);
  }

 private:
  VPIPE_DEVICE bool is_b() const {
    return mb.job.type == PictureType::b;
  }
  VPIPE_DEVICE const Macroblock::Header& header_of(int index) const {
    return mb.job.macroblocks[index].header;
  }

  /// `value(macroblock, quadrant)` to the left of `quadrant`, plus `weight` times that above it; 0 outside.
  template <class Value>
  VPIPE_DEVICE int count(Value value, int quadrant = 0, int weight = 1) const {
    const Adjacent a = mb.adjacent(0, quadrant, 1);
    const Adjacent b = mb.adjacent(1, quadrant, 1);
    return (a.index < 0 ? 0 : int{value(a.index, a.block)}) +
           weight * (b.index < 0 ? 0 : int{value(b.index, b.block)});
  }

  /// Table 9-36. The coder itself adds the terminate bin of I_PCM.
  VPIPE_DEVICE void intra_type(int first, int base, bool intra_slice) {
    const Macroblock::Header& header = mb.header;
    out.put(first, header.kind != MbKind::intra_blocks);
    if (header.kind != MbKind::intra16x16) return;
    const int apart = intra_slice ? 1 : 0;  // Other slices share some of the contexts.
    out.put(kTerminate, false);
    out.put(base + 1, (header.cbp & 15) != 0);
    out.put(base + 2, header.cbp >= 16);
    if (header.cbp >= 16) out.put(base + 2 + apart, header.cbp >= 32);
    out.put(base + 3 + apart, header.intra16x16_mode() >= 2);
    out.put(base + 3 + 2 * apart, header.intra16x16_mode() % 2 != 0);
  }

  /// Table 9-37; -1 is the prefix of the intra types.
  VPIPE_DEVICE void b_type(int type) {
    out.put(27 + count([&](int index, int) { return mb.job.syntax[index].header.direct != 15; }), type != 0);
    if (type == 0) return;
    out.put(30, type != 1 && type != 2);
    if (type == 1 || type == 2) return out.put(32, type == 2);
    const int length = type > 11 && type < 22 ? 5 : 4;
    const int bits = type < 0 ? 13 : type == 11 ? 14 : type == 22 ? 15 : length == 5 ? type + 4 : type - 3;
    for (int i = length - 1; i >= 0; --i) out.put(i == length - 1 ? 31 : 32, (bits >> i & 1) != 0);
  }
};

}  // namespace vpipe::gpu::h264
