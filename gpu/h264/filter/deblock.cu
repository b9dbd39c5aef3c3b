// Deblocking with no wavefront, and the same result as the standard's raster order.
//
// Call a macroblock's last four columns its tail (two for chroma), and the tail's last four rows its corner.
// Only they meet the next macroblocks' edges. Filtering the last two inner edges of a line, and no others,
// already gives its last four samples their right values: that is where the chain of dependence breaks. So
// the work can go in six steps, each parallel over a window of macroblocks:
//
//   1. rows, last inner edges: the tails       4. tail columns, all edges: the corners above are final
//   2. tail columns, the same: the corners     5. rows, all edges: the tails to the left are final
//   3. corner rows, the next left edge         6. the other columns, all edges: final
//
// A window's first column and first two rows are a halo. Each other macroblock yields a square of samples
// that starts a tail's width above and to the left of it.

#include "gpu/h264/common/macroblock_warp.cuh"
#include "gpu/h264/common/stages.hpp"
#include "gpu/h264/filter/edge_filter.cuh"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::h264 {
namespace {

constexpr int kWindow = 8;
constexpr int kWindowMacroblocks = kWindow * kWindow;
constexpr int kHaloColumns = 1;
constexpr int kHaloRows = 2;
constexpr int kDeblockThreads = 8 * kWindowMacroblocks;

/// The direction of a line of samples, which crosses the edges.
enum Direction { along_row, down_column };

/// How one macroblock's edges are filtered. Outside the picture, every bS is 0.
struct Edges {
  Word strengths[2][4];    ///< By direction and 4x4 block across it: a byte for each edge's bS.
  Thresholds outer[2][2];  ///< By luma or chroma, and direction.
  Thresholds inner[2];
};

VPIPE_DEVICE int strength(const Macroblock& p, int p_block, const Macroblock& q, int q_block,
                          bool outer) {  // 8.7.2.1
  if (p.header.kind != MbKind::inter || q.header.kind != MbKind::inter) return outer ? 4 : 3;
  if (((p.header.coded_luma >> p_block | q.header.coded_luma >> q_block) & 1) != 0) return 2;
  // No picture is in both lists, or twice in one. A list that is not used is far from any vector.
  for (int list = 0; list < 2; ++list) {
    const MotionVector a = p.motion.lists[list][p_block / 4];
    const MotionVector b = q.motion.lists[list][q_block / 4];
    if (absolute(a.x() - b.x()) >= 4 || absolute(a.y() - b.y()) >= 4 || a.reference() != b.reference())
      return 1;
  }
  return 0;
}

VPIPE_DEVICE int filter_qp(const PictureJob& job, const Macroblock& macroblock, bool chroma) {
  const int qp = macroblock.header.kind == MbKind::pcm ? 0 : macroblock.header.qp;
  return chroma ? chroma_qp(qp, job.chroma_qp_offset) : qp;
}

/// The macroblock coordinates of a window's first macroblock.
struct Window {
  const PictureJob& job;
  int left;
  int top;

  VPIPE_DEVICE int x(int m) const { return left + m % kWindow; }
  VPIPE_DEVICE int y(int m) const { return top + m / kWindow; }
  VPIPE_DEVICE bool has(int m) const {
    return x(m) >= 0 && x(m) < job.size.mb_width && y(m) >= 0 && y(m) < job.size.mb_height;
  }

  /// A thread for each direction and 4x4 block across it.
  VPIPE_DEVICE void derive(Edges* all) const {
    const int m = simt::thread() / 8;
    const int direction = simt::thread() / 4 % 2;
    const int across = simt::thread() % 4;
    Edges& edges = all[m];
    edges.strengths[direction][across] = 0;
    if (!has(m)) return;
    const bool deblocks = job.deblocks();
    const Macroblock* own = &simt::global(job.macroblocks)[y(m) * job.size.mb_width + x(m)];
    const bool first = (direction == along_row ? x(m) : y(m)) == 0;
    const Macroblock* before = first ? own : own - (direction == along_row ? 1 : job.size.mb_width);
    const auto block = [&](int i) {
      return direction == along_row ? block_at(i, across) : block_at(across, i);
    };
    edges.strengths[direction][across] = make_word([&](int i) {
      return !deblocks || (i == 0 && first) || (i % 2 != 0 && own->header.transform_8x8)
                 ? 0
                 : strength(i == 0 ? *before : *own, block((i + 3) % 4), *own, block(i), i == 0);
    });
    const int chroma = across % 2;
    const int qp = filter_qp(job, *own, chroma != 0);
    if (across < 2) edges.outer[chroma][direction] = {filter_qp(job, *before, chroma != 0), qp};
    if (across >= 2 && direction == along_row) edges.inner[chroma] = {qp, qp};
  }
};

/// A row or column of a macroblock, after the last samples of the one before.
template <bool kLuma>
struct Line {
  static constexpr int kSide = kLuma ? 16 : 8;
  static constexpr int kTail = kSide / 4;
  static constexpr int kBody = kSide - kTail;

  int samples[kTail + kSide] = {};

  VPIPE_DEVICE int& operator[](int i) { return samples[kTail + i]; }

  /// Edges `kFirst` to `kLast`, as luma numbers them, of line `index`.
  template <int kFirst = 0, int kLast = 3>
  VPIPE_DEVICE void filter(const Edges& edges, Direction direction, int index) {
    const Word strengths = edges.strengths[direction][index / kTail];
    if (strengths == 0) return;
#pragma unroll
    for (int i = kFirst; i <= kLast; i += kLuma ? 1 : 2) {
      filter_edge<kLuma>(&(*this)[kTail * i], sample_of(strengths, i), i == 0,
                         i == 0 ? edges.outer[kLuma ? 0 : 1][direction] : edges.inner[kLuma ? 0 : 1]);
    }
  }

  /// Makes the last `kTail` samples right. No inner edge changes them in chroma.
  VPIPE_DEVICE void filter_end(const Edges& edges, Direction direction, int index) {
    if constexpr (kLuma) filter<2, 3>(edges, direction, index);
  }

  /// Samples `kFrom` up to `kTo`, from or to memory that has `stride` bytes between them.
  template <int kFrom, int kTo>
  VPIPE_DEVICE void read(const Sample* from, int stride = 1) {
#pragma unroll
    for (int i = kFrom; i < kTo; ++i) (*this)[i] = from[(i - kFrom) * stride];
  }

  template <int kFrom, int kTo>
  VPIPE_DEVICE void write(Sample* to, int stride = 1) {
#pragma unroll
    for (int i = kFrom; i < kTo; ++i) to[(i - kFrom) * stride] = (*this)[i];
  }

  VPIPE_DEVICE void read_row(const Sample* from) {
    struct alignas(kSide) Row {
      Word words[kSide / 4];
    };
    const Row row = word_at<Row>(from);
#pragma unroll
    for (int i = 0; i < kSide; ++i) (*this)[i] = sample_of(row.words[i / 4], i % 4);
  }
};

/// The six steps for the luma, or for both chroma planes. This struct is their shared memory.
template <bool kLuma>
struct Planes {
  using Samples = Line<kLuma>;
  static constexpr int kSide = Samples::kSide;
  static constexpr int kTail = Samples::kTail;
  static constexpr int kBody = Samples::kBody;
  static constexpr int kUnits = (kLuma ? 1 : 2) * kWindowMacroblocks;

  // By plane and macroblock, row and column.
  alignas(4) Sample tails[kUnits][kSide][kTail];
  alignas(4) Sample corners[kUnits][kTail][kTail];
  alignas(4) Sample bodies[kUnits][kSide][kBody];

  /// Line `i` of macroblock `m` in one plane.
  struct Item {
    int unit;
    int m;
    int i;
  };

  template <int kLines, class Work>
  static VPIPE_DEVICE void for_each(int first_column, int last_column, int first_row, Work work) {
    for (int index = simt::thread(); index < kUnits * kLines; index += kDeblockThreads) {
      const int m = index / kLines % kWindowMacroblocks;
      if (m % kWindow < first_column || m % kWindow > last_column || m / kWindow < first_row) continue;
      work(Item{index / kLines, m, index % kLines});
    }
  }

  static VPIPE_DEVICE Image plane(const Yuv& picture, int unit) {
    return picture.plane(kLuma ? 0 : 1 + unit / kWindowMacroblocks);
  }

  static VPIPE_DEVICE Sample* at(const Window& window, const Yuv& picture, int unit, int x, int y) {
    const int m = unit % kWindowMacroblocks;
    return simt::global(plane(picture, unit).at(kSide * window.x(m) + x, kSide * window.y(m) + y));
  }

  static VPIPE_DEVICE Samples unfiltered_row(const Window& window, int unit, int row) {
    Samples line;
    if (window.has(unit % kWindowMacroblocks)) line.read_row(at(window, window.job.unfiltered, unit, 0, row));
    return line;
  }

  VPIPE_DEVICE void find_tails(const Window& window, const Edges* edges) {
    for_each<kSide>(0, kWindow - 2, 0, [&](Item item) {
      Samples line = unfiltered_row(window, item.unit, item.i);
      line.filter_end(edges[item.m], along_row, item.i);
      line.template write<kBody, kSide>(tails[item.unit][item.i]);
    });
  }

  VPIPE_DEVICE void find_corners(const Window& /*window*/, const Edges* edges) {
    for_each<kTail>(0, kWindow - 2, 0, [&](Item item) {
      Samples line;
      line.template read<0, kSide>(&tails[item.unit][0][item.i], kTail);
      line.filter_end(edges[item.m], down_column, kBody);
      line.template write<kBody, kSide>(&corners[item.unit][0][item.i], kTail);
    });
  }

  VPIPE_DEVICE void filter_corner_rows(const Window& window, const Edges* edges) {
    for_each<kTail>(1, kWindow - 1, 0, [&](Item item) {
      Samples line = unfiltered_row(window, item.unit, kBody + item.i);
      line.template read<-kTail, 0>(corners[item.unit - 1][item.i]);
      line.template filter<0, 0>(edges[item.m], along_row, kBody);
      line.template write<-kTail, 0>(corners[item.unit - 1][item.i]);
    });
  }

  VPIPE_DEVICE void filter_tail_columns(const Window& window, const Edges* edges) {
    for_each<kTail>(0, kWindow - 2, 1, [&](Item item) {
      Samples line;
      line.template read<-kTail, 0>(&corners[item.unit - kWindow][0][item.i], kTail);
      line.template read<0, kSide>(&tails[item.unit][0][item.i], kTail);
      line.filter(edges[item.m], down_column, kBody);
      line.template write<0, kSide>(&tails[item.unit][0][item.i], kTail);
      if (item.m / kWindow < kHaloRows || !window.has(item.m - kWindow)) return;
      const Yuv& out = window.job.picture;
      line.template write<-kTail, 0>(at(window, out, item.unit, kBody + item.i, -kTail),
                                     plane(out, item.unit).width);
    });
  }

  VPIPE_DEVICE void filter_rows(const Window& window, const Edges* edges) {
    for_each<kSide>(1, kWindow - 1, 1, [&](Item item) {
      Samples line = unfiltered_row(window, item.unit, item.i);
      line.template read<-kTail, 0>(tails[item.unit - 1][item.i]);
      line.filter(edges[item.m], along_row, item.i);
      line.template write<0, kBody>(bodies[item.unit][item.i]);
      if (item.m / kWindow < kHaloRows || item.i >= kBody || !window.has(item.m - 1)) return;
      line.template write<-kTail, 0>(at(window, window.job.picture, item.unit, -kTail, item.i));
    });
  }

  VPIPE_DEVICE void filter_body_columns(const Window& window, const Edges* edges) {
    for_each<kBody>(kHaloColumns, kWindow - 1, kHaloRows, [&](Item item) {
      Samples above;
      above.template read<0, kSide>(&bodies[item.unit - kWindow][0][item.i], kBody);
      above.filter_end(edges[item.m - kWindow], down_column, item.i);
      Samples line;
#pragma unroll
      for (int i = 0; i < kTail; ++i) line[i - kTail] = above[kBody + i];
      line.template read<0, kSide>(&bodies[item.unit][0][item.i], kBody);
      line.filter(edges[item.m], down_column, item.i);
      const Yuv& out = window.job.picture;
      const int pitch = plane(out, item.unit).width;
      if (window.has(item.m - kWindow))
        line.template write<-kTail, 0>(at(window, out, item.unit, item.i, -kTail), pitch);
      if (window.has(item.m)) line.template write<0, kBody>(at(window, out, item.unit, item.i, 0), pitch);
    });
  }
};

struct Deblock {
  static constexpr int kThreads = kDeblockThreads;
  static constexpr int kMinBlocks = 2;

  struct Shared {
    Edges edges[kWindowMacroblocks];
    Planes<true> luma;
    Planes<false> chroma;
  };

  // One more column and row of macroblocks yields the picture's last samples.
  static constexpr int columns(const PictureJob& job) {
    return divide_up(job.size.mb_width + 1, kWindow - kHaloColumns);
  }
  static constexpr int blocks(const PictureJob& job) {
    if (job.picture.luma.data == nullptr) return 0;
    return columns(job) * divide_up(job.size.mb_height + 1, kWindow - kHaloRows);
  }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& shared) const {
    const Window window{job, block % columns(job) * (kWindow - kHaloColumns) - kHaloColumns,
                        block / columns(job) * (kWindow - kHaloRows) - kHaloRows};
    const auto step = [&](auto work) {
      simt::sync_block();
      work(shared.luma);
      work(shared.chroma);
    };
    window.derive(shared.edges);
    step([&](auto& planes) { planes.find_tails(window, shared.edges); });
    step([&](auto& planes) { planes.find_corners(window, shared.edges); });
    step([&](auto& planes) { planes.filter_corner_rows(window, shared.edges); });
    step([&](auto& planes) { planes.filter_tail_columns(window, shared.edges); });
    step([&](auto& planes) { planes.filter_rows(window, shared.edges); });
    step([&](auto& planes) { planes.filter_body_columns(window, shared.edges); });
  }
};

}  // namespace

void deblock(const Pictures& pictures) {
  launch(Deblock{}, &StageTimes::deblock_us, pictures);
}

}  // namespace vpipe::gpu::h264
