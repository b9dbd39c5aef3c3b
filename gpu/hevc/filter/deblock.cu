// The deblocking filter (8.7.2). Edges lie eight samples apart and change at most three on each side. So the
// square of 8x8 samples round each crossing of two edges depends on no other, and a thread filters it in
// place: first across the vertical edge, and then across the horizontal one.

#include "gpu/hevc/common/samples.cuh"
#include "gpu/hevc/common/stages.hpp"
#include "gpu/hevc/common/tables.cuh"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::hevc {
namespace {

/// Four samples of an edge.
struct Segment {
  int strength;  ///< bS
  int qp;        ///< The mean of both sides'.
};

constexpr bool is_near(MotionVector a, MotionVector b) {
  return absolute(a.x() - b.x()) < 4 && absolute(a.y() - b.y()) < 4;
}

/// 8.7.2.4: whether two blocks predict from the same pictures with much the same vectors, in either order.
VPIPE_DEVICE bool moves_alike(const PictureJob& job, Motion p, Motion q) {
  const auto matches = [&](int p_list, int q_list) {
    const MotionVector a = p.lists[p_list];
    const MotionVector b = q.lists[q_list];
    if (!a.used() || !b.used()) return a.used() == b.used();
    return job.distances[p_list][a.reference()] == job.distances[q_list][b.reference()] && is_near(a, b);
  };
  return p == q || (matches(0, 0) && matches(1, 1)) || (matches(0, 1) && matches(1, 0));
}

/// `q` is the first luma sample after the edge.
VPIPE_DEVICE Segment segment_at(const PictureJob& job, Point q, bool vertical) {
  const Point p{q.x - (vertical ? 1 : 0), q.y - (vertical ? 0 : 1)};
  if (!job.grid.contains(p) || !job.grid.contains(q)) return {};
  const Cell& before = job.cell(p);
  const Cell& after = job.cell(q);
  const bool divides_transforms = (vertical ? q.x : q.y) % (1 << after.log2_transform) == 0;
  int strength = 0;
  if (before.intra() || after.intra()) {
    strength = divides_transforms ? 2 : 0;
  } else if (!moves_alike(job, before.motion, after.motion) ||
             (divides_transforms &&
              (job.has_levels(0, p, before.log2_transform) || job.has_levels(0, q, after.log2_transform)))) {
    strength = 1;
  }
  if (strength == 0) return {};
  return {strength, (job.quadrant(p).qp_of(p.cell()) + job.quadrant(q).qp_of(q.cell()) + 1) >> 1};
}

VPIPE_DEVICE int clipping_value(const PictureJob& job, int qp, int strength) {
  return kClippingValues[clamp(qp + 2 * (strength - 1) + 2 * job.deblocking_offset, 0, 53)]
         << (job.bit_depth - 8);
}

/// One line across an edge: p3 to p0, and then q0 to q3.
using Line = int[8];

VPIPE_DEVICE void filter_strongly(Line& s, int tc) {
  const Line own = {s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7]};
#pragma unroll
  for (int side = 0; side < 2; ++side) {
    const auto at = [&](int i) { return side == 0 ? 3 - i : 4 + i; };
    const auto set = [&](int i, int value) {
      s[at(i)] = clamp(value, own[at(i)] - 2 * tc, own[at(i)] + 2 * tc);
    };
    const int middle = own[at(1)] + own[at(0)] + own[at(-1)];
    set(0, (own[at(2)] + 2 * middle + own[at(-2)] + 4) >> 3);
    set(1, (own[at(2)] + middle + 2) >> 2);
    set(2, (2 * own[at(3)] + 3 * own[at(2)] + middle + 4) >> 3);
  }
}

VPIPE_DEVICE void filter_weakly(Line& s, int tc, bool deep_p, bool deep_q, int bit_depth) {
  const int step = (9 * (s[4] - s[3]) - 3 * (s[5] - s[2]) + 8) >> 4;
  if (absolute(step) >= 10 * tc) return;
  const int delta = clamp(step, -tc, tc);
  const auto second = [&](int outer, int own, int inner, int change) {
    return clip_to_depth(own + clamp((((outer + inner + 1) >> 1) - own + change) >> 1, -(tc >> 1), tc >> 1),
                         bit_depth);
  };
  if (deep_p) s[2] = second(s[1], s[2], s[3], delta);
  if (deep_q) s[5] = second(s[6], s[5], s[4], -delta);
  s[3] = clip_to_depth(s[3] + delta, bit_depth);
  s[4] = clip_to_depth(s[4] - delta, bit_depth);
}

/// 8.7.2.5.3, for the four lines from `lines`.
VPIPE_DEVICE void filter_luma(const PictureJob& job, Segment segment, Line* lines) {
  const int beta = beta_of(clamp(segment.qp + 2 * job.deblocking_offset, 0, 51)) << (job.bit_depth - 8);
  const int tc = clipping_value(job, segment.qp, segment.strength);
  const auto bend = [&](int line, int i) {
    return absolute(lines[line][i - 1] - 2 * lines[line][i] + lines[line][i + 1]);
  };
  const int bend_p = bend(0, 2) + bend(3, 2);
  const int bend_q = bend(0, 5) + bend(3, 5);
  if (bend_p + bend_q >= beta) return;
  const auto is_flat = [&](int line) {
    const Line& s = lines[line];
    return 2 * (bend(line, 2) + bend(line, 5)) < beta >> 2 &&
           absolute(s[0] - s[3]) + absolute(s[4] - s[7]) < beta >> 3 &&
           absolute(s[3] - s[4]) < (5 * tc + 1) >> 1;
  };
  const int limit = (beta + (beta >> 1)) >> 3;
  if (is_flat(0) && is_flat(3)) {
#pragma unroll
    for (int i = 0; i < 4; ++i) filter_strongly(lines[i], tc);
  } else {
#pragma unroll
    for (int i = 0; i < 4; ++i) filter_weakly(lines[i], tc, bend_p < limit, bend_q < limit, job.bit_depth);
  }
}

/// 8.7.2.5.5
VPIPE_DEVICE void filter_chroma(const PictureJob& job, Segment segment, Line* lines) {
  const int tc = clipping_value(job, chroma_qp_of(segment.qp + job.chroma_qp_offset), segment.strength);
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    Line& s = lines[i];
    const int delta = clamp((4 * (s[4] - s[3]) + s[2] - s[5] + 4) >> 3, -tc, tc);
    s[3] = clip_to_depth(s[3] + delta, job.bit_depth);
    s[4] = clip_to_depth(s[4] - delta, job.bit_depth);
  }
}

struct Deblock {
  static constexpr int kThreads = 128;
  static constexpr int kMinBlocks = 4;
  using Shared = NoSharedMemory;

  static constexpr int columns(const PictureJob& job, int shift) {
    return (job.grid.width >> 3 >> shift) + 1;
  }
  static constexpr int crossings(const PictureJob& job, int shift) {
    return columns(job, shift) * ((job.grid.height >> 3 >> shift) + 1);
  }

  static constexpr int blocks(const PictureJob& job) {
    if (job.lossless || !(job.is_finished() || job.effort.sao)) return 0;
    return divide_up(crossings(job, 0) + 2 * crossings(job, 1), kThreads);
  }

  /// Calls `visit(x, y, samples)` for each run of four samples of the square that is in the plane.
  template <class Visit>
  static VPIPE_DEVICE void for_each_run(const PlaneView& plane, Point crossing, Line (&square)[8],
                                        Visit visit) {
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      const int x = crossing.x + 4 * (i % 2) - 4;
      const int y = crossing.y + i / 2 - 4;
      if (x >= 0 && x < plane.width && y >= 0 && y < plane.height) visit(x, y, square[i / 2] + 4 * (i % 2));
    }
  }

  static VPIPE_DEVICE void filter(const PictureJob& job, int plane, Point crossing) {
    const int shift = plane == 0 ? 0 : 1;
    Segment segments[4];
    int strengths = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const Point q{crossing.x - (i == 2 ? 4 : 0), crossing.y - (i == 0 ? 4 : 0)};
      segments[i] = segment_at(job, {q.x * (1 << shift), q.y * (1 << shift)}, i < 2);
      if (segments[i].strength <= shift) segments[i].strength = 0;
      strengths |= segments[i].strength;
    }
    if (strengths == 0) return;
    const PlaneView view(job, job.decoded, plane);
    Line square[8] = {};
    for_each_run(view, crossing, square, [&](int x, int y, int* samples) { view.load_row(x, y, samples); });
#pragma unroll 1
    for (int pass = 0; pass < 2; ++pass) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const Segment segment = select(pass == 0, segments[half], segments[2 + half]);
        if (segment.strength != 0)
          plane == 0 ? filter_luma(job, segment, square + 4 * half)
                     : filter_chroma(job, segment, square + 4 * half);
      }
#pragma unroll
      for (int i = 0; i < 64; ++i) {
        const int own = square[i / 8][i % 8];
        if (i / 8 >= i % 8) continue;
        square[i / 8][i % 8] = square[i % 8][i / 8];
        square[i % 8][i / 8] = own;
      }
    }
    for_each_run(view, crossing, square, [&](int x, int y, int* samples) { view.store_row(x, y, samples); });
  }

  static VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& /*shared*/) {
    int index = block * kThreads + simt::thread();
    const int plane = index < crossings(job, 0) ? 0 : 1 + (index - crossings(job, 0)) / crossings(job, 1);
    if (plane > 2) return;
    if (plane > 0) index -= crossings(job, 0) + (plane - 1) * crossings(job, 1);
    const int in_row = columns(job, plane == 0 ? 0 : 1);
    filter(job, plane, {8 * (index % in_row), 8 * (index / in_row)});
  }
};

}  // namespace

void deblock(const Pictures& pictures) {
  launch(Deblock{}, &StageTimes::deblock_us, pictures);
}

}  // namespace vpipe::gpu::hevc
