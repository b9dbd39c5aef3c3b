// Runs the parallel arithmetic coder on HEVC's bins, and escapes the slice. gpu/cabac/buffers.hpp says what
// they ask of a codec.

#include "gpu/cabac/code_tiles.cuh"
#include "gpu/cabac/cut_tiles.cuh"
#include "gpu/cabac/escape.cuh"
#include "gpu/hevc/common/stages.hpp"
#include "gpu/hevc/entropy/binarise.cuh"
#include "gpu/hevc/entropy/initial_state.cuh"

namespace vpipe::gpu::hevc {
namespace {

/// The host's part of the slice header, slice_qp_delta, and byte_alignment().
class SliceStart {
 public:
  VPIPE_DEVICE SliceStart(const PictureJob& job, int /*slice*/)
      : job_(job), last_(joined(se(job.slice_qp() - 26), {1, 1})) {}

  VPIPE_DEVICE int bits() const { return byte_aligned(job_.header.bits + last_.length); }

  template <class Put>
  VPIPE_DEVICE void write(int start, Put put) const {
    if (8 * simt::thread() < job_.header.bits)
      put(start + 8 * simt::thread(), Code{job_.header.bytes[simt::thread()], 8});
    if (simt::thread() != 0) return;
    job_.out.slice_starts[0] = start / 8;
    put(start + job_.header.bits, last_);
  }

 private:
  const PictureJob& job_;
  Code last_;
};

struct Cabac {
  using Job = PictureJob;
  using SliceStart = hevc::SliceStart;
  static constexpr int kReservedBins = 0;
  /// A level takes at most two bins with contexts, an eighth of one for its sign, and four runs of bypass
  /// bins.
  static constexpr int kMaxUnitBins = (16 * kQuadrantBlocks * 25 / 4 + 4096) / kUnitsInQuadrant;
  static constexpr int kPcmBits = 0;
  static constexpr int kMaxSliceOverheadBytes = 56;

  static constexpr bool uses_cabac(const Job& /*job*/) { return true; }
  static constexpr int units(const Job& job) { return job.slicing.units; }

  static VPIPE_DEVICE void binarise_again(const Job& job, int index, Bin* bins) {
    QuadrantBins::run(job, index / kUnitsInQuadrant, [&](int count, int /*merged*/) {
      const int own = index % kUnitsInQuadrant;
      return BinWindow{bins, QuadrantBins::unit_start(own, count), QuadrantBins::unit_start(own + 1, count)};
    });
  }

  static VPIPE_DEVICE int initial_state(const Job& job) {
    return hevc::initial_state(job, minimum(simt::thread(), kContextCount - 1));
  }
  static VPIPE_DEVICE Word pcm_word(const Job& /*job*/, int /*index*/, int /*i*/) { return 0; }
};

}  // namespace

void write_cabac(const Pictures& pictures) {
  launch(CutTiles<Cabac>{}, &StageTimes::entropy_us, pictures);
  launch(CodeTiles<Cabac>{}, &StageTimes::entropy_us, pictures);
  launch(PropagateCarries<Cabac>{}, &StageTimes::entropy_us, pictures);
  launch(EscapeSlices<PictureJob>{}, &StageTimes::entropy_us, pictures);
}

}  // namespace vpipe::gpu::hevc
