// The motion field settles in passes over a chessboard. In each, the macroblocks of one colour try what their
// neighbours now hold and predict, and choose again; the others are copied through. The first two also
// search.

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

/// Whether a change in this lane's quadrant is a reason to choose again: whether it is on the rim, or the
/// first of the macroblock below and to the left.
VPIPE_DEVICE bool matters() {
  constexpr std::uint32_t kLanes = 0b00011010'00100100'00100100'00111100;
  return (kLanes >> lane() & 1) != 0;
}

/// How many of the eight macroblocks round this one are intra.
VPIPE_DEVICE int intra_neighbours(const Neighbourhood& around) {
  constexpr std::uint32_t kOneQuadrantOfEach = 0b00101100'00000000'00100100'00101100;
  return simt::population(simt::ballot(around.lane_cell() == MotionVector::intra()) & kOneQuadrantOfEach);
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
    // Both are copied through, a word to a lane.
    constexpr int kWords = sizeof(FieldEntry) / 4;
    const int word = kWords * (row + (x & ~1)) + lane();
    const bool copies = lane() < 2 * kWords && word < kWords * (row + job.size.mb_width);
    const Word copied = copies ? reinterpret_cast<const Word*>(job.fields[colour])[word] : 0;
    const Site site{x, y, row + x};
    const bool chooses = x < job.size.mb_width && look_around(job, site, shared[warp()].around);
    if (copies) reinterpret_cast<Word*>(job.fields[1 - colour])[word] = copied;
    if (!chooses) return;
    const FieldEntry entry = choose(job, site, shared[warp()]);
    simt::sync_warp();
    if (lane() == 0) job.fields[1 - colour][site.index] = entry;
  }

  VPIPE_DEVICE FieldEntry choose(const PictureJob& job, const Site& site, Workspace& work) const {
    const FieldEntry* field = job.fields[colour];
    SearchState& state = job.searches[site.index];
    const Matcher matcher(job, site);
    const SuccessorGains gains = successor_gains(field, job.size, site);
    const IntraEstimate intra = job.intra_estimates[site.index];
    Candidates candidates(work.table);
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
    candidates.save(state);
    // In the very first pass, the neighbours still hold the last picture's choices.
    const bool first = kSearches && colour == 0;
    state.seen[lane()] = first ? MotionVector::outside() : work.around.lane_cell();
    const int chain =
        intra_neighbours(work.around) * (intra.tries_4x4 != 0 ? kChain4x4Quarters : kChain16x16Quarters);
    return ModeDecision(candidates, work.around, matcher.model, gains, first ? 0 : kSuccessorShare)
        .decide(intra.cost + matcher.model.price(chain));
  }

  /// False if nothing that the macroblock chose by has changed since.
  VPIPE_DEVICE bool look_around(const PictureJob& job, const Site& site, Neighbourhood& around) const {
    const MotionVector seen = kSearches ? MotionVector{} : job.searches[site.index].seen[lane()];
    around.load(job.fields[colour], job.size, site);
    return kSearches || any(matters() && seen != around.lane_cell());
  }

  int colour;
};

}  // namespace

void choose_motion(const Pictures& pictures) {
  for (const int colour : {0, 1}) launch(MotionPass<true>{colour}, &StageTimes::decide_us, pictures);
  for (int pass = 0; pass < 2 * kRelaxRounds; ++pass)
    launch(MotionPass<false>{pass % 2}, &StageTimes::decide_us, pictures);
}

}  // namespace vpipe::gpu
