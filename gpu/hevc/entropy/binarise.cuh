#pragma once
// A quadrant's bins come in 96 parts, which lanes make side by side. A transform unit has six parts for each
// of its cells: one for each group of its luma from the last, and then the same for its Cb and its Cr. The
// first part also has all the syntax that comes before the unit.

#include "gpu/hevc/entropy/header_bins.cuh"
#include "gpu/hevc/entropy/residual_bins.cuh"

namespace vpipe::gpu::hevc {

/// Counts bins, and writes those from `first` up to `end`. Bin `first` goes to the start of `bins`.
struct BinWindow {
  Bin* bins = nullptr;
  int first = 0;
  int end = 0;
  int next = 0;
  int merged = 0;  ///< See `BinCounter`.

  VPIPE_DEVICE void add(Bin bin) {
    if (static_cast<unsigned>(next - first) < static_cast<unsigned>(end - first)) bins[next - first] = bin;
    ++next;
  }

  VPIPE_DEVICE void put(int context, bool value) { add(context_bin(context, value)); }
  VPIPE_DEVICE void sign(bool negative) { add(bypass_bins(1, negative ? 1 : 0)); }

  VPIPE_DEVICE void unary(int context, int value, int most) {
#pragma unroll 1
    for (int i = 0; i < minimum(value + 1, most); ++i) put(context, i < value);
  }

  VPIPE_DEVICE void bypass(Code code) {
#pragma unroll 1
    for (int rest = code.length; rest > 0;) {
      const int run = minimum(rest, kMaxBypassRun);
      rest -= run;
      merged += run - 1;
      add(bypass_bins(run, code.value >> rest & ((1 << run) - 1)));
    }
  }
};

VPIPE_DEVICE void write_part(const PictureJob& job, int quadrant, Point corner, int part, BinWindow& out) {
  const Point own = corner.part(part / 6, kLog2MinCu);
  if (!job.grid.contains(own)) return;
  const int log2_unit = maximum(job.cell(own).log2_transform, kLog2MinCu);
  const Point at = own.corner(log2_unit);
  const Cell& cell = job.cell(at);
  const int cells = parts_in(log2_unit, kLog2MinCu);
  const int place = part - 6 * at.cell();
  const int plane = maximum((place >> 2 * (log2_unit - kLog2MinCu)) - 3, 0);
  const bool is_small = plane == 0 && cell.log2_transform == kLog2MinTu;
  const Point start = is_small ? at.part(place, kLog2MinTu) : at;

  if (place == 0 || is_small) {
    const HeaderBins<BinWindow> header{job, out};
    const bool has_transforms = cell.intra() || job.has_levels(at, cell.log2_size);
    if (place == 0 && at.is_corner(kLog2Ctu)) header.start_ctu(at);
    if (place == 0 && at.is_corner(cell.log2_size)) header.start_unit(at, cell, has_transforms);
    if (place == 0 && has_transforms) header.transform_tree(at, cell);
    if (has_transforms) header.start_transform(start, cell);
  }

  const std::uint64_t coded = job.quadrants[quadrant].groups(plane, start, cell.log2_transform);
  const int index = is_small ? 0 : (plane == 0 ? 4 * cells : (4 + plane) * cells) - 1 - place;
  if (coded >> index == 0) return;
  const int log2_size = plane == 0 ? cell.log2_transform : log2_unit - 1;
  const int mode =
      plane == 0 ? cell.modes[start.block() % 4] : chroma_mode(cell.chroma_choice, cell.modes[0]);
  const int first = plane == 0 ? start.block() : 16 * (3 + plane) + at.cell();
  const CodedBlock block{simt::global(job.groups) + kQuadrantBlocks * quadrant + first,
                         coded,
                         log2_size,
                         plane != 0,
                         cell.intra() ? intra_scan(mode, log2_size, plane != 0) : Scan::diagonal,
                         !job.lossless};
  GroupBins(block, index, out).write();
}

/// Every call is warp-wide. A lane takes the parts that equal it modulo 32.
class QuadrantBins {
 public:
  /// Counts the bins, and then calls `place(count, merged)`, which returns the window that they go to.
  template <class Place>
  static VPIPE_DEVICE void run(const PictureJob& job, int quadrant, Place place) {
    const Point corner = job.grid.quadrant_corner(quadrant);
    int starts[3] = {};
    int total = 0;
    std::uint32_t filled = 0;
    BinWindow out;
#pragma unroll 1
    for (int turn = 0; turn < 6; ++turn) {
      const int round = turn % 3;
      if (turn == 3) out = place(total, out.merged);
      out.next = turn < 3 ? 0 : round == 0 ? starts[0] : round == 1 ? starts[1] : starts[2];
      if (turn < 3 || (filled >> round & 1) != 0) write_part(job, quadrant, corner, 32 * round + lane(), out);
      if (turn >= 3) continue;
      const int through = total + simt::group_inclusive_sum<32>(out.next);
#pragma unroll
      for (int i = 0; i < 3; ++i) starts[i] = i == round ? through - out.next : starts[i];
      filled |= (out.next != 0 ? 1U : 0U) << round;
      total = simt::shuffle(through, 31);
    }
  }

  /// Where unit `index` of a quadrant starts among its `count` bins.
  static constexpr int unit_start(int index, int count) {
    return index * count / kUnitsInQuadrant;
  }
};

}  // namespace vpipe::gpu::hevc
