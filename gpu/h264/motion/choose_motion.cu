// Chooses a picture's motion by relaxation.
//
// A vector's cost depends on its neighbours' vectors, which a serial encoder has already chosen. Here every
// macroblock starts from a guess, and the field settles in passes over a chessboard. In each pass, the
// macroblocks of one colour choose against what their neighbours now hold, and the others are copied through.
// So no two that share an edge change at once. The first two passes also search. Only P pictures have more,
// in which a macroblock chooses again only if a neighbour has changed.

#include "gpu/h264/common/launch.cuh"
#include "gpu/h264/common/stages.hpp"
#include "gpu/h264/motion/motion_choice.cuh"

namespace vpipe::gpu::h264 {
namespace {

/// Starts the field from the look-ahead's vectors, or from the last sweep's. With neither, the last picture's
/// vectors stay.
struct SeedField {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 4;
  using Shared = NoSharedMemory;

  [[nodiscard]] constexpr int blocks(const PictureJob& job) const {
    return !job.intra() && !job.effort.quick && (job.look_ahead_blocks != nullptr || job.list_shrank) &&
                   search < job.effort.searches
               ? divide_up(job.size.macroblocks(), kThreads)
               : 0;
  }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& /*shared*/) const {
    const int index = block * kThreads + simt::thread();
    if (index >= job.size.macroblocks()) return;
    if (search > 0) {
      job.fields[0][index].motion = job.fields[1][index].motion;
      return;
    }
    if (job.list_shrank) {
      for (MotionVector& vector : job.fields[0][index].motion.lists[0])
        vector.halves &= ~MotionVector::kReference;
      return;
    }
    if (starts_from_zero(job, index)) {
      job.fields[0][index] = {Motion::all(Vectors<1>{}), 0, 0};
      return;
    }
    const LookAheadBlock& match = job.look_ahead_blocks[index];
    const auto vectors = Vectors<2>::of([&](int list) {
      const MotionVector vector = match.whole[list];
      return (match.lists >> list & 1) != 0 ? legal_vector(vector.x(), vector.y(), 0, job.max_vertical_mv)
                                            : MotionVector::none();
    });
    job.fields[0][index] = {Motion::all(vectors), 0, 0};
  }

  int search;
};

template <int kLists, bool kSearches>
struct MotionPass {
  static constexpr int kThreads = 32 * kWarpsPerBlock;
  // With more blocks, registers spill.
  static constexpr int kMinBlocks = !kSearches ? 8 : kLists == 1 ? 6 : 5;

  struct Workspace {
    MotionChooser<kLists> chooser;
    std::conditional_t<kSearches, IntegerSearch, NoSharedMemory> integer_search;
  };
  using Shared = Workspace[kWarpsPerBlock];

  static constexpr int pairs_in_row(const PictureJob& job) { return divide_up(job.size.mb_width, 2); }
  [[nodiscard]] constexpr int blocks(const PictureJob& job) const {
    return job.intra() || job.effort.quick ||
                   (kSearches ? round >= job.effort.searches : round > job.effort.relax_rounds)
               ? 0
               : divide_up(pairs_in_row(job) * job.size.mb_height, kWarpsPerBlock);
  }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& shared) const {
    const int pair = block * kWarpsPerBlock + uniform_warp();
    if (pair >= pairs_in_row(job) * job.size.mb_height) return;
    const int y = pair / pairs_in_row(job);
    const int x = 2 * (pair - y * pairs_in_row(job)) + ((y + colour) & 1);
    const int row = y * job.size.mb_width;
    // Both macroblocks of the pair are copied through, a word to a lane.
    constexpr int kWords = sizeof(FieldEntry) / 4;
    const int word = kWords * (row + (x & ~1)) + lane();
    const bool copies = lane() < 2 * kWords && word < kWords * (row + job.size.mb_width);
    const Word copied = copies ? reinterpret_cast<const Word*>(job.fields[colour])[word] : 0;
    const MbPosition pos = MbPosition::at(minimum(x, job.size.mb_width - 1), y, job);
    const bool chooses = x < job.size.mb_width && load_neighbourhood(job, pos, shared[warp()].chooser);
    if (copies) reinterpret_cast<Word*>(job.fields[1 - colour])[word] = copied;
    if (chooses) choose(job, pos, shared[warp()]);
  }

  /// Loads the neighbourhood. Returns false if nothing that the macroblock chose by has changed since.
  VPIPE_DEVICE bool load_neighbourhood(const PictureJob& job, const MbPosition& pos,
                                       MotionChooser<kLists>& chooser) const {
    if constexpr (kSearches) {
      chooser.around.load(job.fields[colour], job.size, pos);
      return true;
    } else {
      const Vectors<kLists> seen = chooser.state_of(job, pos).seen[lane()];
      chooser.around.load(job.fields[colour], job.size, pos);
      return chooser.differs_from(seen);
    }
  }

  VPIPE_DEVICE void choose(const PictureJob& job, const MbPosition& pos, Workspace& work) const {
    // In the very first pass, the neighbours have not chosen yet.
    const bool first = kSearches && colour == 0;
    const bool relaxes = kLists == 1 && !job.effort.sweeps();
    const auto pending = Vectors<kLists>::of([](int) { return MotionVector::pending(); });
    if constexpr (kLists == 1) {
      if (relaxes)
        work.chooser.state_of(job, pos).seen[lane()] =
            select(first, pending, work.chooser.around.lane_cell());
    }
    FieldEntry& out = job.fields[1 - colour][pos.index];
    if constexpr (kSearches) {
      const bool charges = job.effort.charges() && (!first || round > 0);
      work.chooser.search(job, pos, charges ? job.fields[colour] : nullptr, round > 0, work.integer_search,
                          out);
    } else {
      work.chooser.relax(job, pos, job.fields[colour], out);
    }
  }

  int colour;
  int round;
};

template <int kLists>
using SearchPass = MotionPass<kLists, true>;

}  // namespace

void choose_motion(const Pictures& pictures, int search) {
  if (search == 0) {
    propose_motion(pictures);
    choose_proposals(pictures);
  }
  launch(SeedField{search}, &StageTimes::decide_us, pictures);
  for (const int colour : {0, 1})
    launch_for_lists<SearchPass>(&StageTimes::decide_us, pictures, colour, search);
  if (search > 0) return;
  int rounds = 0;
  for (int i = 0; i < pictures.count; ++i)
    rounds = std::max(rounds, pictures.host_jobs[pictures.first + i].effort.relax_rounds);
  for (int pass = 2; pass < 2 + 2 * rounds; ++pass)
    launch(MotionPass<1, false>{pass % 2, pass / 2}, &StageTimes::decide_us, pictures);
}

}  // namespace vpipe::gpu::h264
