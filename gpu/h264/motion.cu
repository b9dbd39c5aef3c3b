// The motion field settles in passes over a chessboard. In each, the macroblocks of one colour try what their
// neighbours now hold and predict, and choose again; the others are copied through. The first two also search.

#include "h264/encode.hpp"
#include "h264/mode_decision.cuh"
#include "h264/motion_search.cuh"
#include "runtime/kernel.cuh"

namespace vpipe::gpu {
namespace {

/// A vector for some of the lanes: the predicted ones, and those of the quadrants that touch the macroblock.
VPIPE_DEVICE MotionVector from_neighbours(const Neighbourhood& around) {
  if (lane() == 0) return around.whole().skip();
  if (lane() == 1) return around.whole().median();
  const int x = Neighbourhood::lane_x();
  const int y = Neighbourhood::lane_y();
  const bool touches = x == 0 || x == 1 || ((x == -1 || x == 2) && (y == 0 || y == 1)) || (x == 2 && y == -1);
  return touches ? around.at(x, y) : MotionVector::intra();
}

VPIPE_DEVICE SuccessorGains successor_gains(const FieldEntry* field, const Geometry& size, const Site& site) {
  const bool below = site.y + 1 < size.mb_height;
  return {site.x + 1 < size.mb_width ? field[site.index + 1].skip_gain : 0,
          below ? field[site.index + size.mb_width].skip_gain : 0,
          below && site.x > 0 ? field[site.index + size.mb_width - 1].skip_gain : 0};
}

template <bool kSearches>
struct MotionPass {
  static constexpr int kThreads = 32 * kWarpsPerBlock;
  static constexpr int kMinBlocks = 8;

  struct Workspace {
    Neighbourhood around;
    Candidates::Table table;
    std::conditional_t<kSearches, IntegerSearch, NoSharedMemory> integer_search;
  };
  using Shared = Workspace[kWarpsPerBlock];

  static constexpr int pairs_in_row(const PictureJob& job) { return divide_up(job.size.mb_width, 2); }
  static constexpr int blocks(const PictureJob& job) {
    return job.intra ? 0 : divide_up(pairs_in_row(job) * job.size.mb_height, kWarpsPerBlock);
  }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& shared) const {
    const int pair = block * kWarpsPerBlock + warp();
    const int y = pair / pairs_in_row(job);
    if (y >= job.size.mb_height) return;
    const int x = 2 * (pair - y * pairs_in_row(job)) + ((y + colour) & 1);
    const int row = y * job.size.mb_width;
    if ((x ^ 1) < job.size.mb_width && lane() == 0) job.fields[1 - colour][row + (x ^ 1)] = job.fields[colour][row + (x ^ 1)];
    if (x < job.size.mb_width) update(job, {x, y, row + x}, shared[warp()]);
  }

  VPIPE_DEVICE void update(const PictureJob& job, const Site& site, Workspace& work) const {
    const FieldEntry* field = job.fields[colour];
    SearchState& state = job.searches[site.index];
    const Matcher matcher(job, site);
    const SuccessorGains gains = successor_gains(field, job.size, site);
    Candidates candidates(work.table);
    work.around.load(field, job.size, site);
    MotionVector vector = from_neighbours(work.around);
    if constexpr (kSearches) {
      const Displacement coarse = job.costs[site.index].vector;  // in samples of half size
      if (lane() == 30) vector = matcher.legal(8 * coarse.x, 8 * coarse.y);
      if (lane() == 31) vector = {};
      candidates.add(vector, matcher);
      explore(job, site, matcher, work.around.whole().median(), work.integer_search, candidates);
    } else {
      candidates.load(state);
      candidates.add(vector, matcher);
    }
    // In the very first pass, the neighbours still hold the last picture's vectors.
    const int share = kSearches && colour == 0 ? 0 : kSuccessorShare;
    int inter_cost = 0;
    const FieldEntry entry = ModeDecision(candidates, work.around, matcher.model, gains, share)
                                 .decide(kSearches ? kMaxCost : state.intra_cost, inter_cost);
    candidates.save(state);
    if (lane() != 0) return;
    job.fields[1 - colour][site.index] = entry;
    state.inter_cost = inter_cost;
  }

  int colour;
};

}  // namespace

void search_motion(const Pictures& pictures) {
  for (const int colour : {0, 1}) launch(MotionPass<true>{colour}, &StageTimes::decide_us, pictures);
}

void relax_motion(const Pictures& pictures) {
  for (int pass = 0; pass < 2 * kRelaxRounds; ++pass) launch(MotionPass<false>{pass % 2}, &StageTimes::decide_us, pictures);
}

}  // namespace vpipe::gpu
