// macroblock_layer (7.3.5) for every macroblock at once. A lane takes one syntax element of the header and
// one block of the residual; it counts their bits, a scan places them, and it writes.

#include "h264/cavlc_block.cuh"
#include "h264/encode.hpp"
#include "h264/vector_prediction.cuh"
#include "runtime/kernel.cuh"

namespace vpipe::gpu {
namespace {

/// A macroblock and its neighbours, which are null outside the picture.
struct Context {
  const Macroblock& own;
  const Macroblock* left;
  const Macroblock* above;

  /// `value(macroblock, block)` for the blocks to the left of `block` and above it; -1 outside the picture.
  template <class Value>
  VPIPE_DEVICE void neighbours(int block, Value value, int& a, int& b) const {
    const int base = block < kLumaBlocks ? 0 : block & ~3;
    const int last = block < kLumaBlocks ? 3 : 1;
    const int column = block_column(block - base);
    const int row = block_row(block - base);
    const Macroblock* mb_a = column > 0 ? &own : left;
    const Macroblock* mb_b = row > 0 ? &own : above;
    a = mb_a != nullptr ? value(*mb_a, base + block_at((column - 1) & last, row)) : -1;
    b = mb_b != nullptr ? value(*mb_b, base + block_at(column, (row - 1) & last)) : -1;
  }

  VPIPE_DEVICE int nC(int block) const {  // 9.2.1
    int a = 0;
    int b = 0;
    neighbours(
        block, [](const Macroblock& mb, int i) -> int { return mb.total_coeff[i]; }, a, b);
    return a >= 0 && b >= 0 ? (a + b + 1) >> 1 : maximum(maximum(a, b), 0);
  }

  VPIPE_DEVICE Code intra4x4_mode(int block) const {  // 8.3.1.1
    int a = 0;
    int b = 0;
    neighbours(
        block, [](const Macroblock& mb, int i) -> int { return mb.intra4x4_modes[i]; }, a, b);
    const int predicted = predicted_intra4x4_mode(a, b);
    const int mode = own.intra4x4_modes[block];
    return mode == predicted ? Code{1, 1}
                             : Code{static_cast<std::uint32_t>(mode < predicted ? mode : mode - 1), 4};
  }
};

VPIPE_DEVICE Code mb_type(const Macroblock::Header& header, Shape shape,
                          bool intra_slice) {  // Tables 7-11, 7-13
  if (header.kind == MbKind::inter) return ue(static_cast<int>(shape));
  const int base = intra_slice ? 0 : 5;
  if (header.kind == MbKind::intra4x4) return ue(base);
  if (header.kind == MbKind::pcm) return ue(base + 25);
  return ue(base + 1 + header.intra16x16_mode + 4 * (header.cbp >> 4) + ((header.cbp & 15) != 0 ? 12 : 0));
}

/// Element `i` of mb_pred or sub_mb_pred: the four sub_mb_type, then each partition's two mvd.
VPIPE_DEVICE Code inter_element(int i, Shape shape, const Neighbourhood& around) {
  if (i == 0) return shape == Shape::p8x8 ? Code{15, 4} : Code{};
  const int partition = (i - 1) / 2;
  if (partition >= partition_count(shape)) return {};
  const int quadrant = shape == Shape::p16x8 ? 2 * partition : partition;
  const MotionVector vector = around.at(quadrant % 2, quadrant / 2);
  const MotionVector predicted = around.predict(shape, partition, around.own());
  return se(i % 2 != 0 ? vector.x() - predicted.x() : vector.y() - predicted.y());
}

/// This lane's element; an empty code if the macroblock has no such.
VPIPE_DEVICE Code header_element(const Context& context, const Macroblock::Header& header, Shape shape,
                                 const Neighbourhood& around, bool intra_slice) {
  if (lane() == 0) return mb_type(header, shape, intra_slice);
  if (header.kind == MbKind::pcm) return {};
  const bool inter = header.kind == MbKind::inter;
  const bool whole = header.kind == MbKind::intra16x16;
  if (lane() <= kLumaBlocks) {
    return inter   ? inter_element(lane() - 1, shape, around)
           : whole ? Code{}
                   : context.intra4x4_mode(lane() - 1);
  }
  if (lane() == 17 && !inter) return ue(header.chroma_mode);
  if (lane() == 18 && !whole)
    return ue(inter ? kInterPatternCode[header.cbp] : kIntraPatternCode[header.cbp]);
  if (lane() == 19 && (whole || header.cbp != 0)) return se(0);  // mb_qp_delta
  return {};
}

struct WriteCavlc : WarpPerMacroblock {
  static constexpr int kMinBlocks = 8;

  struct Workspace {
    Neighbourhood around;
    MacroblockBits bits;
  };
  using Shared = Workspace[kWarpsPerBlock];

  /// Returns how many bits it left in `work.bits`.
  static VPIPE_DEVICE int write(const PictureJob& job, const Site& site, Workspace& work) {
    const Macroblock* own = &job.macroblocks[site.index];
    const Context context{*own, site.x > 0 ? own - 1 : nullptr,
                          site.y > 0 ? own - job.size.mb_width : nullptr};
    const Macroblock::Header header = own->header;
    work.around.load(job.macroblocks, job.size, site);
    const Shape shape = shape_of(work.around.own());
    const bool skipped = header.kind == MbKind::inter && header.cbp == 0 && work.around.moves_as_a_skip();
    if (skipped) return 0;

    const Code element = header_element(context, header, shape, work.around, job.intra);
    const ResidualBlock block = residual_block(lane(), header);
    const bool sends = block.sent && header.kind != MbKind::pcm;
    const bool stored = sends && (block.index < 0 || own->total_coeff[block.index] != 0);
    const int nC = sends ? context.nC(maximum(block.index, 0)) : 0;
    const std::int16_t* levels = job.levels[site.index].blocks[minimum(lane(), Levels::kCount - 1)];
    BitCounter counter;
    if (sends) write_block(levels, block, stored, nC, counter);

    const int ends = simt::warp_inclusive_sum(element.length | counter.bits << 16);
    const int totals = simt::shuffle(ends, 31);
    const int header_bits = totals & 0xffff;
    const int bits = header_bits + (totals >> 16);
    for (int i = lane(); 32 * i < bits; i += 32) work.bits.words[i] = 0;
    simt::sync_warp();
    BitPlacer{work.bits.words, (ends & 0xffff) - element.length}.put(element);
    BitPlacer placer{work.bits.words, header_bits + (ends >> 16) - counter.bits};
    if (sends) write_block(levels, block, stored, nC, placer);
    simt::sync_warp();
    return bits;
  }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& shared) const {
    const int index = block * kWarpsPerBlock + warp();
    if (index >= job.size.macroblocks()) return;
    Workspace& work = shared[warp()];
    const int bits = write(job, Site::at(index, job.size), work);
    for (int i = lane(); 32 * i < bits; i += 32) job.bits[index].words[i] = work.bits.words[i];
    if (lane() == 0)
      job.placements[index] = {bits, job.macroblocks[index].header.kind == MbKind::pcm ? 1 : 0, 0, 0};
  }
};

}  // namespace

void write_cavlc(const Pictures& pictures) {
  launch(WriteCavlc{}, &StageTimes::entropy_us, pictures);
}

}  // namespace vpipe::gpu
