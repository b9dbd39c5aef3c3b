// Predicts every inter macroblock, and stores it as if it had no residual. Most need no more, and the others
// are marked for `code_inter`. A lane has a luma patch, and its quadrant's block in one chroma plane.

#include "gpu/h264/common/launch.cuh"
#include "gpu/h264/common/stages.hpp"
#include "gpu/h264/motion/motion_compensation.cuh"
#include "gpu/h264/residual/marks.hpp"
#include "gpu/warp/rd_cost.cuh"

namespace vpipe::gpu::h264 {
namespace {

/// Warp-wide. Gives the macroblock's marks, from the error of each lane's patch and chroma block.
VPIPE_DEVICE int marks_for(const Effort& effort, int qp, int luma_error, int chroma_error) {
  const int step_q4 = step_in_sixteenths(qp);
  const auto reaches = [&](int error, ShareQ8 share) {
    const std::uint32_t lanes = simt::ballot(error > (step_q4 * step_q4 >> 8) * share >> 4);
    return (lanes >> (lane() & -kPatches) & 0xff) != 0;
  };
  const bool luma = reaches(simt::group_sum<2>(luma_error), effort.least_luma_error);
  const bool chroma = reaches(simt::group_sum<kPatches, 2>(chroma_error), effort.least_chroma_error);
  return (luma ? kWantsLuma : 0) | (chroma ? kWantsChroma : 0);
}

/// Each of the macroblock's lanes stores a part of its record.
template <int kLists>
VPIPE_DEVICE void store_record(Macroblock& record, const Vectors<kLists>& vectors, int qp, int marks) {
  const int part = lane() % kPatches;
  const int list = lane() % 2;
  record.motion.lists[list][patch_quadrant()] = list < kLists ? vectors.in(list) : MotionVector::none();
  word_at(record.total_coeff + 4 * minimum(part, kBlocks / 4 - 1)) = 0;
  word_at(record.intra_modes + 4 * (part % 4)) = repeat(kIntra4x4Dc);
  Macroblock::Header header{};
  header.qp = qp;
  header.cbp = marks;
  if (part == 0) record.header = header;
}

template <int kLists>
struct PredictInter {
  static constexpr int kThreads = 128;
  static constexpr int kMinBlocks = 8;
  using Shared = NoSharedMemory;

  static constexpr int blocks(const PictureJob& job) {
    return job.intra() ? 0 : divide_up(kPatches * job.size.macroblocks(), kThreads);
  }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& /*shared*/) const {
    const int index = (block * kThreads + simt::thread()) / kPatches;
    // Lanes past the last macroblock repeat it, since the sums are warp-wide.
    const MbPosition pos = MbPosition::at(minimum(index, job.size.macroblocks() - 1), job.size);
    const auto vectors = simt::global(job.final_field())[pos.index].motion.at<kLists>(patch_quadrant());
    const int qp = qp_at(job, pos.index);
    const PatchPlace place(pos);
    const BlockPlace chroma_place(kLumaBlocks + 4 * (lane() % 2) + patch_quadrant());
    const Patch luma_source = place.load(job.source.luma);
    const Block chroma_source = chroma_place.load(job.source, pos);

    const InterPredictor<kLists> predictor(job);
    Patch luma = luma_source;
    Block chroma = chroma_source;
    if (vectors.inter()) {
      luma = predictor.template luma<Patch>(place.x, place.y, vectors);
      chroma = predictor.template chroma<4>(chroma_place.plane, 8 * pos.x + chroma_place.x,
                                            8 * pos.y + chroma_place.y, vectors);
    }
    const int marks = marks_for(job.effort, qp, squared_error_cost(luma_source, luma),
                                squared_error_cost(chroma_source, chroma));
    if (index != pos.index) return;
    place.store(luma, job.unfiltered.luma);
    chroma_place.store(chroma, job.unfiltered, pos);
    store_record(simt::global(job.macroblocks)[index], vectors, qp, is_forced_skip(job, index) ? 0 : marks);
    if (lane() % kPatches == 0) job.wavefront.mark(index, vectors.inter());
  }
};

}  // namespace

void predict_inter(const Pictures& pictures) {
  launch_for_lists<PredictInter>(&StageTimes::reconstruct_us, pictures);
}

}  // namespace vpipe::gpu::h264
