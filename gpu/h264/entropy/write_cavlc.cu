// macroblock_layer (7.3.5) for every macroblock at once. A lane takes one syntax element of the header and
// one block of the residual; it counts their bits, a scan places them, and it writes.

#include "gpu/h264/common/pcm.cuh"
#include "gpu/h264/common/stages.hpp"
#include "gpu/h264/entropy/cavlc_block.cuh"
#include "gpu/h264/entropy/macroblock_layer.cuh"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::h264 {
namespace {

VPIPE_DEVICE int nC_of(const MacroblockLayer& mb, int block) {  // 9.2.1
  const auto total = [&](int side) -> int {
    const Adjacent at = mb.adjacent_block(side, block);
    return at.index < 0 ? -1 : mb.job.macroblocks[at.index].total_coeff[at.block];
  };
  const int a = total(0);
  const int b = total(1);
  return a >= 0 && b >= 0 ? (a + b + 1) >> 1 : maximum(maximum(a, b), 0);
}

/// The code of one syntax element, which is empty if the macroblock lacks that element.
struct HeaderCode {
  const MacroblockLayer& mb;
  Code code{};

  VPIPE_DEVICE void mb_type() {  // Tables 7-11, 7-13, 7-14
    const Macroblock::Header& header = mb.header;
    const bool b = mb.job.type == PictureType::b;
    const int whole =
        1 + header.intra16x16_mode() + 4 * (header.cbp >> 4) + ((header.cbp & 15) != 0 ? 12 : 0);
    const int intra = header.kind == MbKind::intra_blocks ? 0 : header.kind == MbKind::pcm ? 25 : whole;
    const int inter = b ? mb.b_type() : static_cast<int>(mb.inter.shape);
    code = ue(header.kind == MbKind::inter ? inter : intra + (b ? 23 : mb.job.intra() ? 0 : 5));
  }

  VPIPE_DEVICE void transform_size_8x8_flag() {
    code = {code.value << 1 | (mb.header.transform_8x8 ? 1 : 0), code.length + 1};
  }
  VPIPE_DEVICE void sub_mb_type(int lists) { code = ue(mb.job.type == PictureType::b ? lists : 0); }
  VPIPE_DEVICE void ref_idx(int /*list*/, int /*quadrant*/, int value) {
    code = {value == 0 ? 1U : 0U, 1};
  }  // te(v)
  VPIPE_DEVICE void mvd(int /*list*/, int /*quadrant*/, int /*component*/, int value) { code = se(value); }
  VPIPE_DEVICE void intra_mode(int remaining) {
    code = remaining < 0 ? Code{1, 1} : Code{static_cast<std::uint32_t>(remaining), 4};
  }
  VPIPE_DEVICE void intra_chroma_pred_mode() { code = ue(mb.header.chroma_mode()); }
  VPIPE_DEVICE void mb_qp_delta(int delta) { code = se(delta); }

  VPIPE_DEVICE void coded_block_pattern() {
    code = ue(mb.header.kind == MbKind::inter ? kInterPatternCode[mb.header.cbp]
                                              : kIntraPatternCode[mb.header.cbp]);
  }
};

struct WriteCavlc : WarpPerMacroblock {
  static constexpr int kMinBlocks = 8;
  using Shared = MacroblockBits[kWarpsPerBlock];

  static constexpr int blocks(const PictureJob& job) {
    return job.cabac ? 0 : WarpPerMacroblock::blocks(job);
  }

  /// Returns how many bits it left in `out`.
  static VPIPE_DEVICE int write(const MacroblockLayer& mb, MacroblockBits& out) {
    if (mb.inter.skipped) return 0;
    const Macroblock::Header& header = mb.header;
    HeaderCode coder{mb};
    mb.write_element(lane(), coder);
    const Code element = coder.code;
    const ResidualBlock block = residual_block(lane(), header);
    const bool sends = block.sent && header.kind != MbKind::pcm;
    const bool stored =
        sends && (block.index < 0 || mb.job.macroblocks[mb.pos.index].total_coeff[block.index] != 0);
    const int nC = sends ? nC_of(mb, maximum(block.index, 0)) : 0;
    const std::int16_t* levels = mb.job.levels[mb.pos.index].blocks[minimum(lane(), Levels::kCount - 1)];
    BitCounter counter;
    if (sends) write_block(levels, block, stored, nC, counter);

    const int ends = simt::group_inclusive_sum<32>(element.length | counter.bits << 16);
    const int totals = simt::shuffle(ends, 31);
    const int header_bits = totals & 0xffff;
    const int bits = header_bits + (totals >> 16);
    for (int i = lane(); 32 * i < bits; i += 32) out.words[i] = 0;
    simt::sync_warp();
    BitPlacer{out.words, (ends & 0xffff) - element.length}.put(element);
    BitPlacer placer{out.words, header_bits + (ends >> 16) - counter.bits};
    if (sends) write_block(levels, block, stored, nC, placer);
    simt::sync_warp();
    return bits;
  }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& shared) const {
    const int index = block * kWarpsPerBlock + uniform_warp();
    if (index >= job.size.macroblocks()) return;
    MacroblockBits& out = shared[warp()];
    const int bits = write(MacroblockLayer(job, index), out);
    for (int i = lane(); 32 * i < bits; i += 32) job.bits[index].words[i] = out.words[i];
    if (lane() != 0) return;
    const int pcm = job.macroblocks[index].header.kind == MbKind::pcm ? 1 : 0;
    job.placements[index] = {bits, pcm, 0, 0};
    if (job.sizes.macroblocks != nullptr) job.sizes.macroblocks[index] = bits + kPcmBits * pcm;
  }
};

}  // namespace

void write_cavlc(const Pictures& pictures) {
  launch(WriteCavlc{}, &StageTimes::entropy_us, pictures);
}

}  // namespace vpipe::gpu::h264
