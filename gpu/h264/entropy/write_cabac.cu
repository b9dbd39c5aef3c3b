// Runs the parallel arithmetic coder on H.264's bins. gpu/cabac/buffers.hpp says what it asks of a codec.

#include "gpu/cabac/code_tiles.cuh"
#include "gpu/cabac/cut_tiles.cuh"
#include "gpu/h264/common/pcm.cuh"
#include "gpu/h264/common/stages.hpp"
#include "gpu/h264/entropy/binarise.cuh"
#include "gpu/h264/entropy/slice_header.cuh"

namespace vpipe::gpu::h264 {
namespace {

struct Cabac {
  using Job = PictureJob;
  using SliceStart = h264::SliceStart;

  static constexpr int kReservedBins = kSkipBins;
  static constexpr int kMaxUnitBins = kMaxMacroblockBins;
  static constexpr int kPcmBits = h264::kPcmBits;
  static constexpr int kMaxSliceOverheadBytes = h264::kMaxSliceOverheadBytes;

  static constexpr bool uses_cabac(const Job& job) { return job.cabac; }
  static constexpr int units(const Job& job) { return job.size.macroblocks(); }

  /// The first lane takes the header, and each other one a place in `Levels`.
  static VPIPE_DEVICE void binarise_again(const Job& job, int index, Bin* bins) {
    const MacroblockLayer mb(job, index);
    const int part = lane() == 0 ? kHeaderPart : lane() - 1;
    const bool is_sent = lane() == 0 || (sent_places(mb.header) >> part & 1) != 0;
    const int count = is_sent ? count_bins(mb, part).count : 0;
    const int end = simt::group_inclusive_sum<32>(count);
    if (is_sent) write_bins(mb, part, bins + end - count);
  }

  static VPIPE_DEVICE int initial_state(const Job& job) {  // 9.3.1.1
    const std::int8_t* pair = kContextInit[job.intra() ? 0 : 1][minimum(simt::thread(), kContexts - 1)];
    return gpu::initial_state(pair[0], pair[1], job.slice_qp());
  }

  static VPIPE_DEVICE Word pcm_word(const Job& job, int index, int i) {
    return h264::pcm_word(job.source, MbPosition::at(index, job.size), i);
  }
};

}  // namespace

void write_cabac(const Pictures& pictures) {
  launch(CutTiles<Cabac>{}, &StageTimes::entropy_us, pictures);
  launch(CodeTiles<Cabac>{}, &StageTimes::entropy_us, pictures);
  launch(PropagateCarries<Cabac>{}, &StageTimes::entropy_us, pictures);
}

}  // namespace vpipe::gpu::h264
