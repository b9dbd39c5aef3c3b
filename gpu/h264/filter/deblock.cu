// Deblocking with no wavefront, and the same result as the standard's raster order.
//
// Call the last four samples of a macroblock's row or column its tail (two for chroma). Only tails meet the
// next macroblocks' edges. A line's last edge needs one sample from the edge before it, and that sample
// depends on no earlier edge: that is where the chain of dependence breaks. So the work can go in seven
// steps, each in place and parallel over a window of macroblocks:
//
//   1. all rows: the last edge               5. the other rows: the outer edge; all rows: the middle edges
//   2. tail columns: the last edge           6. the other columns: the last edge
//   3. tail rows: the outer edge             7. the other columns: the outer and middle edges
//   4. tail columns: the outer and middle edges
//
// A window's first column and first two rows are a halo. Each other macroblock yields a square of samples
// that starts a tail's width above and to the left of it.

#include <type_traits>

#include "gpu/h264/common/macroblock_warp.cuh"
#include "gpu/h264/common/stages.hpp"
#include "gpu/h264/common/tables.cuh"
#include "gpu/h264/filter/edge_filter.cuh"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::h264 {
namespace {

constexpr int kWindow = 8;
constexpr int kHaloColumns = 1;
constexpr int kHaloRows = 2;
constexpr int kDeblockThreads = 4 * kWindow * kWindow;

/// The direction of a line of samples, which crosses the edges.
enum Direction { along_row, down_column };

/// How one macroblock's edges are filtered in one direction. Outside the picture, every bS is 0.
struct Edges {
  Word strengths[4];    ///< For each 4x4 block across the direction, a byte for each edge's bS.
  Thresholds outer[2];  ///< For luma and for chroma.
  Thresholds inner[2];
};

/// The picture's macroblock at which a window starts.
struct Window {
  const PictureJob& job;
  int left;
  int top;

  VPIPE_DEVICE bool has(int x, int y) const {
    return left + x >= 0 && left + x < job.size.mb_width && top + y >= 0 && top + y < job.size.mb_height;
  }
};

/// No picture is in both lists, or twice in one. A list that is not used is far from any vector.
VPIPE_DEVICE bool moves_apart(const Motion& p, int p_quadrant, const Motion& q, int q_quadrant) {
  bool apart = false;
#pragma unroll
  for (int list = 0; list < 2; ++list) {
    const MotionVector a = p.lists[list][p_quadrant];
    const MotionVector b = q.lists[list][q_quadrant];
    apart |= maximum(absolute(a.x() - b.x()), absolute(a.y() - b.y())) >= 4 || a.reference() != b.reference();
  }
  return apart;
}

/// A byte of 1 for each block with coefficients, of the four that line `across` of 4x4 blocks passes.
VPIPE_DEVICE Word coded_blocks(const Macroblock::Header& header, Direction direction, int across) {
  const int shift = direction == along_row ? 0 : 1;
  const int bits = header.coded_luma >> (block_at(across, 0) << (1 - shift));
  return make_word([&](int i) { return bits >> (block_at(i, 0) << shift) & 1; });
}

/// 8.7.2.1 for the two lines of 4x4 blocks in one `half` of a macroblock, as if all its edges were filtered.
VPIPE_DEVICE void find_strengths(const Macroblock& before, const Macroblock& own, Direction direction,
                                 int half, Word (&strengths)[2]) {
  const Macroblock::Header p = before.header;
  const Macroblock::Header q = own.header;
  const int first = direction == along_row ? 2 * half : half;
  const int second = first + (direction == along_row ? 1 : 2);
  const Word moves = (moves_apart(before.motion, second, own.motion, first) ? 1 : 0) |
                     (moves_apart(own.motion, first, own.motion, second) ? 1 << 16 : 0);
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    const Word blocks = coded_blocks(q, direction, 2 * half + i);
    const Word coded = blocks | blocks << 8 | coded_blocks(p, direction, 2 * half + i) >> 24;
    const Word inter = 2 * coded | (moves & ~coded);
    strengths[i] = q.kind != MbKind::inter   ? 0x03030304
                   : p.kind != MbKind::inter ? (inter & ~0xffU) | 4
                                             : inter;
  }
}

VPIPE_DEVICE int filter_qp(const PictureJob& job, const Macroblock::Header& header, bool chroma) {
  const int qp = header.kind == MbKind::pcm ? 0 : header.qp;
  return chroma ? chroma_qp(qp, job.chroma_qp_offset) : qp;
}

/// By direction, row and column.
using WindowEdges = Edges[2][kWindow][kWindow];

/// Block-wide. Two threads take each macroblock in each direction.
VPIPE_DEVICE void derive_edges(const Window& window, WindowEdges& all) {
  const PictureJob& job = window.job;
  const int half = simt::thread() % 2;
  const int x = simt::thread() / 2 % kWindow;
  const int y = simt::thread() / (2 * kWindow) % kWindow;
  const Direction direction = simt::thread() < kDeblockThreads / 2 ? along_row : down_column;
  Edges& edges = all[direction][y][x];
  edges.strengths[2 * half] = edges.strengths[2 * half + 1] = 0;
  if (!window.has(x, y) || !job.deblocks()) return;
  const Macroblock* own =
      &simt::global(job.macroblocks)[(window.top + y) * job.size.mb_width + window.left + x];
  const bool is_first = (direction == along_row ? window.left + x : window.top + y) == 0;
  const Macroblock* before = is_first ? own : own - (direction == along_row ? 1 : job.size.mb_width);
  const Word filtered = (own->header.transform_8x8 ? 0x00ff0000 : 0xffffff00) | (is_first ? 0 : 0xff);
  Word strengths[2];
  find_strengths(*before, *own, direction, half, strengths);
#pragma unroll
  for (int i = 0; i < 2; ++i) edges.strengths[2 * half + i] = strengths[i] & filtered;
  const int qp = filter_qp(job, own->header, half != 0);
  const int offset = 2 * job.fidelity.deblocking_offset;
  edges.outer[half] = thresholds_between(filter_qp(job, before->header, half != 0), qp, offset);
  edges.inner[half] = thresholds_between(qp, qp, offset);
}

/// A row or a column of one macroblock, whose samples lie `kStride` apart.
template <bool kLuma, int kStride>
struct Line {
  using Samples = EdgeSamples<kLuma, kStride>;
  static constexpr int kPlane = kLuma ? 0 : 1;

  Sample* first;
  const Edges& edges;
  Word strengths;
  Sample& kept;  ///< Sample 10 as it was before the last edge changed it, which the edge before needs.

  VPIPE_DEVICE void filter_outer_edge() const {
    if (bS(0) != 0) edge(0).filter(bS(0), edges.outer[kPlane], true);
  }

  VPIPE_DEVICE void filter_middle_edges() const {
    if (kLuma && bS(1) != 0) edge(1).filter(bS(1), edges.inner[kPlane]);
    if (bS(2) == 0) return;
    Samples samples = edge(2);
    if (kLuma && bS(3) != 0) samples.q2 = kept;
    samples.filter(bS(2), edges.inner[kPlane]);
  }

  /// Only luma has this edge.
  VPIPE_DEVICE void filter_last_edge() const {
    if (bS(3) == 0) return;
    Samples samples = edge(3);
    kept = samples.p1;
    if (bS(2) != 0) samples.p2 = edge(2).filtered_q1(bS(2), edges.inner[kPlane]);
    samples.filter(bS(3), edges.inner[kPlane]);
  }

  VPIPE_DEVICE int bS(int index) const { return sample_of(strengths, index); }
  VPIPE_DEVICE Samples edge(int index) const { return {first + index * (kLuma ? 4 : 2) * kStride}; }
};

/// A window's luma, or both its chroma planes. Either way a macroblock has 16 lines in each direction. This
/// struct is shared memory.
template <bool kLuma>
struct Tile {
  static constexpr int kPlanes = kLuma ? 1 : 2;
  static constexpr int kSide = 16 / kPlanes;
  static constexpr int kTail = kSide / 4;
  static constexpr int kRows = kSide * kWindow;
  static constexpr int kPitch = kSide * kWindow + 4;  ///< The last word staggers the banks.

  alignas(4) Sample samples[kPlanes * kRows * kPitch];
  Sample kept[2][kLuma ? kWindow : 1][kWindow][16];

  /// Calls `work(line, whether it is in the tail)` for all lines, from the window's row `kFirstRow` on. A
  /// warp takes a column of macroblocks, two at a time.
  template <Direction kDirection, int kFirstRow, class Work>
  VPIPE_DEVICE void for_lines(const WindowEdges& edges, Work work) {
    const int i = lane() % kSide;
#pragma unroll 1
    for (int y = kFirstRow + half_warp(); y < kWindow; y += 2)
      work(line<kDirection>(edges, warp(), y, lane() % 16 / kSide, i), i >= kSide - kTail);
  }

  /// This thread's line, where a macroblock has four threads for the lines of its tails.
  template <Direction kDirection>
  VPIPE_DEVICE auto tail_line(const WindowEdges& edges) {
    return line<kDirection>(edges, lane() / 4, warp(), lane() % 4 / kTail, kSide - kTail + lane() % kTail);
  }

  VPIPE_DEVICE void load(const Window& window) {
    for_rows(window, window.job.unfiltered, 0, [](const Sample* global, Sample* own, int /*y*/) {
      const Row row = word_at<Row>(global);
#pragma unroll
      for (int i = 0; i < kSide / 4; ++i) word_at(own + 4 * i) = row.words[i];
    });
  }

  /// The last tails of a window are final only where the picture ends.
  VPIPE_DEVICE void store(const Window& window) {
    const int x = simt::thread() % kWindow;
    const bool has_body = x >= kHaloColumns;
    const bool has_tail = x < kWindow - 1 || !window.has(kWindow, kHaloRows);
    const int end = window.has(kHaloColumns, kWindow) ? kRows - kTail : kRows;
    for_rows(window, window.job.picture, kSide * kHaloRows - kTail,
             [&](Sample* global, const Sample* own, int y) {
               if (y >= end) return;
               Row row;
#pragma unroll
               for (int i = 0; i < kSide / 4; ++i) row.words[i] = word_at(own + 4 * i);
               if (has_body && has_tail) {
                 word_at<Row>(global) = row;
                 return;
               }
               using Quarter = std::conditional_t<kLuma, Word, std::uint16_t>;
#pragma unroll
               for (int i = 0; i < 4; ++i) {
                 if (i < 3 ? has_body : has_tail)
                   word_at<Quarter>(global + kTail * i) = row.words[kTail * i / 4] >> 8 * (kTail * i % 4);
               }
             });
  }

 private:
  struct alignas(kSide) Row {
    Word words[kSide / 4];
  };

  template <Direction kDirection>
  VPIPE_DEVICE auto line(const WindowEdges& all, int x, int y, int plane, int i) {
    constexpr bool kIsRow = kDirection == along_row;
    const Edges& edges = all[kDirection][y][x];
    return Line < kLuma,
           kIsRow ? 1
                  : kPitch > {samples + (kRows * plane + kSide * y) * kPitch + kSide * x +
                                  (kIsRow ? kPitch : 1) * i,
                              edges, edges.strengths[i / kTail], kept[kDirection][kLuma ? y : 0][x][i]};
  }

  /// Calls `move(address in picture, address in the tile, row)` for each macroblock's part of each row that
  /// the picture has, from `first` on.
  template <class Move>
  VPIPE_DEVICE void for_rows(const Window& window, const Yuv picture, int first, Move move) {
    constexpr int kStep = kDeblockThreads / kWindow;
    const int x = simt::thread() % kWindow;
    if (!window.has(x, kHaloRows)) return;
    const int top = kSide * window.top;
#pragma unroll
    for (int i = 0; i < kPlanes * kRows; i += kStep) {
      const Image plane = picture.plane(kLuma ? 0 : 1 + i / kRows);
      const int y = i % kRows + simt::thread() / kWindow;
      if (y < first || top + y < 0 || top + y >= plane.height) continue;
      move(simt::global(plane.at(kSide * (window.left + x), top + y)),
           &samples[(i / kRows * kRows + y) * kPitch + kSide * x], y);
    }
  }
};

struct Deblock {
  static constexpr int kThreads = kDeblockThreads;
  static constexpr int kMinBlocks = 5;

  struct Shared {
    WindowEdges edges;
    Tile<true> luma;
    Tile<false> chroma;
  };

  static constexpr int columns(const PictureJob& job) {
    return divide_up(job.size.mb_width, kWindow - kHaloColumns);
  }
  static constexpr int blocks(const PictureJob& job) {
    if (job.picture.luma.data == nullptr) return 0;
    return columns(job) * divide_up(job.size.mb_height, kWindow - kHaloRows);
  }

  /// Steps 1 to 4. A halo's outer edges that lack the macroblock before them are left out.
  static VPIPE_DEVICE void filter_tails(const WindowEdges& edges, Tile<true>& luma, Tile<false>& chroma) {
    luma.for_lines<along_row, 0>(edges, [](const auto& row, bool) { row.filter_last_edge(); });
    simt::sync_block();
    const auto column = luma.tail_line<down_column>(edges);
    const auto chroma_column = chroma.tail_line<down_column>(edges);
    column.filter_last_edge();
    simt::sync_warp();
    if (lane() / 4 >= kHaloColumns) {
      luma.tail_line<along_row>(edges).filter_outer_edge();
      chroma.tail_line<along_row>(edges).filter_outer_edge();
    }
    simt::sync_block();
    if (warp() == 0) return;
    column.filter_outer_edge();
    column.filter_middle_edges();
    chroma_column.filter_outer_edge();
    chroma_column.filter_middle_edges();
  }

  /// Steps 5 to 7, which each warp takes alone for its column of macroblocks.
  template <bool kLuma>
  static VPIPE_DEVICE void filter_bodies(const WindowEdges& edges, Tile<kLuma>& tile) {
    tile.template for_lines<along_row, 1>(edges, [](const auto& row, bool in_tail) {
      if (!in_tail) row.filter_outer_edge();
      row.filter_middle_edges();
    });
    simt::sync_warp();
    if constexpr (kLuma) {
      tile.template for_lines<down_column, 1>(edges, [](const auto& column, bool in_tail) {
        if (!in_tail) column.filter_last_edge();
      });
      simt::sync_warp();
    }
    tile.template for_lines<down_column, kHaloRows>(edges, [](const auto& column, bool in_tail) {
      if (in_tail) return;
      column.filter_outer_edge();
      column.filter_middle_edges();
    });
  }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& shared) const {
    const Window window{job, block % columns(job) * (kWindow - kHaloColumns) - kHaloColumns,
                        block / columns(job) * (kWindow - kHaloRows) - kHaloRows};
    shared.luma.load(window);
    shared.chroma.load(window);
    derive_edges(window, shared.edges);
    simt::sync_block();
    filter_tails(shared.edges, shared.luma, shared.chroma);
    simt::sync_block();
    if (warp() >= kHaloColumns) {
      filter_bodies(shared.edges, shared.luma);
      filter_bodies(shared.edges, shared.chroma);
    }
    simt::sync_block();
    shared.luma.store(window);
    shared.chroma.store(window);
  }
};

}  // namespace

void deblock(const Pictures& pictures) {
  launch(Deblock{}, &StageTimes::deblock_us, pictures);
}

}  // namespace vpipe::gpu::h264
