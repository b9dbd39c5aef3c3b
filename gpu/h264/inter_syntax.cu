// From each macroblock's final motion, and its neighbours', to the shortest way of sending it.

#include "h264/encode.hpp"
#include "h264/vector_prediction.cuh"
#include "runtime/kernel.cuh"

namespace vpipe::gpu {
namespace {

/// Eight lanes take a quadrant in a list each.
template <int kLists>
VPIPE_DEVICE void derive(const PictureJob& job, const Site& site, Neighbourhood<kLists>& around) {
  const int still = job.still(site.index);
  const bool coded = job.macroblocks[site.index].header.cbp != 0;
  around.load(job.macroblocks, job.size, site);
  const Motion motion = around.own();
  InterSyntax::Header header{};
  int mvd[2] = {};
  if (around.own(0).inter()) {
    const int inferred = around.inferred_quadrants(still);
    header.shape = shape_of<kLists>(motion);
    header.skipped = inferred == 15 && !coded;
    if (header.skipped || (kLists == 2 && (inferred == 15 || header.shape == Shape::p8x8)))
      header.direct = inferred;
  }
  if (around.own(0).inter() && header.direct != 15) {
    const int list = minimum(lane() / 4, kLists - 1);
    const int quadrant = lane() % 4;
    const int partition = partition_of(header.shape, quadrant);
    const MotionVector vector = around.own(quadrant).list[list];
    const bool has_one = lane() < 4 * kLists && vector.used() && (header.direct >> quadrant & 1) == 0;
    const MotionVector predicted = around.predict(list, vector.reference(), header.shape, partition, motion);
    mvd[0] = has_one ? vector.x() - predicted.x() : 0;
    mvd[1] = has_one ? vector.y() - predicted.y() : 0;
    header.sent = simt::ballot(has_one && quadrant == first_quadrant(header.shape, partition));
    header.far = simt::ballot(has_one && vector.reference() != 0);
  }
  InterSyntax& syntax = job.syntax[site.index];
  if (lane() < 8) reinterpret_cast<Word*>(syntax.mvd)[lane()] = simt::permute(mvd[0], mvd[1], 0x5410);
  if (lane() == 0) syntax.header = header;
}

struct DeriveInterSyntax : WarpPerMacroblock {
  static constexpr int kMinBlocks = 12;

  union Workspace {
    Neighbourhood<1> p;
    Neighbourhood<2> b;
  };
  using Shared = Workspace[kWarpsPerBlock];

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& shared) const {
    const int index = block * kWarpsPerBlock + warp();
    if (index >= job.size.macroblocks()) return;
    if (index == 0 && lane() == 0) {
      *job.totals = {};
      job.totals->qp = job.slice_qp();
    }
    const Site site = Site::at(index, job);
    job.type == PictureType::b ? derive(job, site, shared[warp()].b) : derive(job, site, shared[warp()].p);
  }
};

}  // namespace

void derive_inter_syntax(const Pictures& pictures) {
  launch(DeriveInterSyntax{}, &StageTimes::entropy_us, pictures);
}

}  // namespace vpipe::gpu
