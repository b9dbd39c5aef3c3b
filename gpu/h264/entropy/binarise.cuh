#pragma once

#include "gpu/h264/entropy/header_bins.cuh"
#include "gpu/h264/entropy/residual_bins.cuh"

namespace vpipe::gpu::h264 {

/// Makes a macroblock's bins. Contexts depend on syntax elements, never on the coder, so any macroblock can
/// go first. This struct is its shared memory.
struct Binariser {
  std::int16_t staging[32][18];  // The last two stagger the banks.

  /// Warp-wide. The lanes count their bins, scans place them, and they write where `reserve(count, merged)`
  /// says, unless that is null.
  template <class Reserve>
  VPIPE_DEVICE void run(const MacroblockLayer& mb, Reserve reserve) {
    HeaderBins<BinCounter> header{mb, {}};
    write_header(header);
    const int header_end = simt::group_inclusive_sum<32>(header.out.count);
    const int header_total = simt::shuffle(header_end, 31);
    Bin* out = nullptr;
    if (mb.header.sends_qp()) {
      const ResidualBins residual(mb, reinterpret_cast<std::int16_t(&)[16]>(staging[lane()]));
      BinCounter map;
      BinCounter levels;
      residual.write_map(mb, map);
      residual.write_levels(levels);
      const int own = map.count | levels.count << 16;
      const int through = simt::group_inclusive_sum<32>(own);
      const int total = simt::shuffle(through, 31);
      const int levels_before = simt::shuffle(through - own, residual.first_lane()) >> 16;
      const int block_end = simt::shuffle(through, residual.last_lane());
      out = reserve(header_total + (total & 0xffff) + (total >> 16),
                    simt::group_sum<32>(header.out.merged + levels.merged));
      if (out == nullptr) return;
      // The significance map goes forwards through a block's lanes, and the levels go backwards.
      BinWriter writer{out + header_total + levels_before + ((through - own) & 0xffff)};
      residual.write_map(mb, writer);
      writer.next =
          out + header_total + levels_before + (block_end & 0xffff) + (block_end >> 16) - (through >> 16);
      residual.write_levels(writer);
    } else {
      out = reserve(header_total, simt::group_sum<32>(header.out.merged));
      if (out == nullptr) return;
    }
    HeaderBins<BinWriter> writer{mb, {out + header_end - header.out.count}};
    write_header(writer);
  }

 private:
  template <class Sink>
  static VPIPE_DEVICE void write_header(HeaderBins<Sink>& bins) {
    if (lane() == 0) bins.start();
    if (!bins.mb.inter.skipped) bins.mb.write_element(lane(), bins);
  }
};

}  // namespace vpipe::gpu::h264
