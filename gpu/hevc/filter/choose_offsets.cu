// Chooses each CTU's sample adaptive offsets (SAO). A block of threads tallies a CTU's errors by class and
// picks its own best offsets. A warp then goes along each row, and takes those of the CTU at the left where
// they cost less, since they need only a flag.

#include "gpu/hevc/common/quality.cuh"
#include "gpu/hevc/common/stages.hpp"
#include "gpu/hevc/filter/sample_classes.cuh"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::hevc {
namespace {

/// Larger errors count as this, so that a CTU's sum fits its tally.
constexpr int kMostError = 63;

/// What an offset does to the RD cost of the samples in a tally.
constexpr BitsQ6 offset_effect(int tally, int offset, int error_price) {
  const int count = tally & ((1 << OffsetTallies::kCountBits) - 1);
  return error_cost(offset * (count * offset - 2 * (tally >> OffsetTallies::kCountBits)), error_price);
}

constexpr int kind_of(Offsets::Type type, int place, int category) {
  return type == Offsets::edge ? 4 * place + category : OffsetTallies::kEdgeKinds + (place + category) % 32;
}

struct TallyOffsets {
  static constexpr int kThreads = 384;
  static constexpr int kMinBlocks = 2;

  struct Shared {
    OffsetTallies planes[3];
    // The best offset for each tally, and its cost.
    int offsets[3][OffsetTallies::kKinds];
    BitsQ6 costs[3][OffsetTallies::kKinds];
  };

  static constexpr int blocks(const PictureJob& job) { return job.effort.sao ? job.grid.ctus() : 0; }

  /// Warp-wide.
  static VPIPE_DEVICE void tally(const PictureJob& job, int plane, Point at, int* tallies) {
    const PlaneView view(job, job.decoded, plane);
    const bool inside = at.x < view.width && at.y < view.height;
    const Surroundings around(view, inside ? at : Point{});
    Samples terms;
    PlaneView(job, job.source, plane).load(inside ? at : Point{}, terms);
#pragma unroll
    for (int i = 0; i < 16; ++i)
      terms[i] = inside ? clamp(terms[i] - around.sample(i), -kMostError, kMostError) *
                                  (1 << OffsetTallies::kCountBits) +
                              1
                        : 0;
#pragma unroll
    for (int edge_class = 0; edge_class < 4; ++edge_class) {
      int sums[4] = {};
#pragma unroll
      for (int i = 0; i < 16; ++i) {
        const int curvature = around.curvature(i, edge_class);
#pragma unroll
        for (int k = 0; k < 4; ++k) sums[k] += curvature == Surroundings::curvature_of(k) ? terms[i] : 0;
      }
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        const int sum = simt::group_sum<32>(sums[k]);
        if (lane() == 0) simt::atomic_add(tallies + 4 * edge_class + k, sum);
      }
    }
    int run = 0;
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      const int band = band_of(around.sample(i), job.bit_depth);
      run += terms[i];
      if (i < 15 && band_of(around.sample(i + 1), job.bit_depth) == band) continue;
      simt::atomic_add(tallies + OffsetTallies::kEdgeKinds + band, run);
      run = 0;
    }
  }

  /// An edge's offset may only smooth it.
  static VPIPE_DEVICE void choose_offset(const PictureJob& job, int plane, int kind, int error_price,
                                         Shared& shared) {
    const int tally = shared.planes[plane].tallies[kind];
    const bool is_band = kind >= OffsetTallies::kEdgeKinds;
    const int sign = (is_band ? tally >= 0 : kind % 4 < 2) ? 1 : -1;
    int best = 0;
    BitsQ6 least = 64;
    for (int size = 1; size < 1 << (minimum(job.bit_depth, 10) - 5); ++size) {
      const BitsQ6 cost = offset_effect(tally, sign * size, error_price) + 64 * (size + (is_band ? 2 : 1));
      best = cost < least ? sign * size : best;
      least = minimum(least, cost);
    }
    shared.offsets[plane][kind] = best;
    shared.costs[plane][kind] = least;
  }

  struct Choice {
    int place;
    BitsQ6 cost;
  };

  /// Warp-wide. The best edge class for `count` planes from `first`, or the best bands for one.
  static VPIPE_DEVICE Choice choose_place(const Shared& shared, Offsets::Type type, int first, int count) {
    constexpr int kBias = 1 << 26;
    BitsQ6 cost = type == Offsets::edge ? 64 * 2 : 64 * 5;
    for (int i = 0; i < 4 * count; ++i)
      cost += shared.costs[first + i / 4][kind_of(type, type == Offsets::edge ? lane() % 4 : lane(), i % 4)];
    const Cheapest best = cheapest(cost + kBias);
    return {best.lane, best.cost - kBias};
  }

  /// Warp-wide. The two planes of chroma share their type and their edge class.
  static VPIPE_DEVICE void choose_type(const PictureJob& job, int ctu, int first, int count, Shared& shared) {
    constexpr BitsQ6 kTypeBits = 64 + 48;
    const Choice edge = choose_place(shared, Offsets::edge, first, count);
    const Choice bands[2] = {choose_place(shared, Offsets::band, first, 1),
                             choose_place(shared, Offsets::band, first + count - 1, 1)};
    const BitsQ6 band_cost = bands[0].cost + (count - 1) * bands[1].cost;
    const BitsQ6 cost = minimum(edge.cost, band_cost) + kTypeBits;
    const Offsets::Type type = cost >= 0                ? Offsets::off
                               : edge.cost <= band_cost ? Offsets::edge
                                                        : Offsets::band;
    if (lane() >= count) return;
    const int plane = first + lane();
    Offsets own{type, 0, {}, {}};
    if (type != Offsets::off) {
      own.place = static_cast<std::uint8_t>(type == Offsets::edge ? edge.place
                                            : lane() == 0         ? bands[0].place
                                                                  : bands[1].place);
      for (int k = 0; k < 4; ++k)
        own.values[k] = static_cast<std::int8_t>(shared.offsets[plane][kind_of(type, own.place, k)]);
    }
    job.offsets[3 * ctu + plane] = own;
    job.tallies[3 * ctu + plane].cost = lane() == 0 ? minimum(cost, 0) + kNoOffsetsBits : 0;
  }

  static VPIPE_DEVICE void run(const PictureJob& job, int ctu, Shared& shared) {
    const Point corner = job.grid.ctu_corner(ctu);
    const int own_plane = simt::thread() / OffsetTallies::kKinds;
    const int kind = simt::thread() % OffsetTallies::kKinds;
    if (own_plane < 3) shared.planes[own_plane].tallies[kind] = 0;
    simt::sync_block();
    const int plane = simt::thread() < 256 ? 0 : simt::thread() / 64 - 3;
    const Point at = plane == 0 ? corner.part(simt::thread(), 2)
                                : Point{corner.x / 2, corner.y / 2}.part(simt::thread() % 64, 2);
    tally(job, plane, at, shared.planes[plane].tallies);
    simt::sync_block();
    if (32 * warp() < 3 * OffsetTallies::kKinds) {
      const Quality quality(job, corner, kLog2Ctu);
      const int error_price = quality.is_forced ? 0 : quality.error_price(job, own_plane != 0);
      if (own_plane < 3) {
        choose_offset(job, own_plane, kind, error_price, shared);
        job.tallies[3 * ctu + own_plane].tallies[kind] = shared.planes[own_plane].tallies[kind];
        if (kind == 0) job.tallies[3 * ctu + own_plane].error_price = error_price;
      }
    }
    simt::sync_block();
    if (warp() < 2) choose_type(job, ctu, warp(), 1 + warp(), shared);
  }
};

/// A lane takes one offset of one plane.
struct MergeOffsets : LeavesGpuIdle {
  static constexpr int kThreads = 32;
  static constexpr int kMinBlocks = 16;
  using Shared = NoSharedMemory;

  static constexpr int blocks(const PictureJob& job) { return job.effort.sao ? job.grid.rows : 0; }

  static VPIPE_DEVICE void run(const PictureJob& job, int row, Shared& /*shared*/) {
    const int plane = minimum(lane() / 4, 2);
    const int category = lane() % 4;
    int index = 3 * row * job.grid.columns + plane;
    Offsets left = job.offsets[index];
#pragma unroll 1
    for (int column = 1; column < job.grid.columns; ++column) {
      index += 3;
      const OffsetTallies& own = simt::global(job.tallies)[index];
      const Offsets planned = job.offsets[index];
      const int offset = left.value(category);
      const BitsQ6 effect =
          offset_effect(own.tallies[kind_of(left.type, left.place, category)], offset, own.error_price);
      const bool merges = simt::group_sum<32>(lane() >= 12 ? 0 : effect - (category == 0 ? own.cost : 0)) <=
                          kMergeOffsetsBonus;
      left = select(merges, left, planned);
      simt::sync_warp();
      if (merges && lane() < 12 && category == 0) job.offsets[index] = left;
    }
  }
};

}  // namespace

void choose_offsets(const Pictures& pictures) {
  launch(TallyOffsets{}, &StageTimes::deblock_us, pictures);
  launch(MergeOffsets{}, &StageTimes::deblock_us, pictures);
}

}  // namespace vpipe::gpu::hevc
