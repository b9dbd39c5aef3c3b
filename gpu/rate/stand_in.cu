// The smallest picture of each type, for one that fits at no QP. A P or B picture gets no motion, and
// `code_inter` then sends no residual, so all is skipped. A key picture is flat grey.

#include "h264/site.cuh"
#include "rate/rate.hpp"
#include "runtime/kernel.cuh"

namespace vpipe::gpu {
namespace {

struct StandIn {
  static constexpr int kThreads = 128;
  static constexpr int kMinBlocks = 4;
  using Shared = NoSharedMemory;

  static constexpr int blocks(const PictureJob& job) { return divide_up(job.size.macroblocks(), kThreads); }

  static VPIPE_DEVICE void make_flat(const PictureJob& job, int index) {
    constexpr int kIntra16x16Dc = 2;
    Macroblock record{Motion::intra(), {MbKind::intra16x16, kMaxQp, 0, false, kIntra16x16Dc, 0, 0}, {}, {}};
    for (std::uint8_t& mode : record.intra_modes) mode = kIntra4x4Dc;
    job.macroblocks[index] = record;
    for (std::int16_t& level : job.levels[index].blocks[Levels::kLumaDc]) level = 0;
    auto* samples = reinterpret_cast<Word*>(job.unfiltered.luma.data);
    for (int i = 0; i < 384 / 4; ++i) samples[i * job.size.macroblocks() + index] = repeat(128);
  }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& /*shared*/) const {
    const int index = block * kThreads + simt::thread();
    if (index >= job.size.macroblocks()) return;
    job.qps[index] = kMaxQp;
    if (index == 0) job.qps[job.size.macroblocks()] = kMaxQp;
    if (job.intra()) return make_flat(job, index);
    const Motion still = job.type == PictureType::b ? Motion::all(Vectors<2>{}) : Motion::all(Vectors<1>{});
    job.fields[0][index] = job.fields[1][index] = {still, 0, 0};
  }
};

}  // namespace

void stand_in(const Pictures& pictures) {
  launch(StandIn{}, &StageTimes::decide_us, pictures);
}

}  // namespace vpipe::gpu
