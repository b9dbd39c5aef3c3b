#pragma once

// A macroblock's bins come in parts, which threads can make side by side. A part is the header, or a block of
// levels, whose number is its place in `Levels`.

#include "gpu/h264/entropy/header_bins.cuh"
#include "gpu/h264/entropy/residual_bins.cuh"

namespace vpipe::gpu::h264 {

inline constexpr int kHeaderPart = Levels::kCount;

VPIPE_DEVICE BinCounter count_bins(const MacroblockLayer& mb, int part) {
  HeaderBins<BinCounter> counter{mb, {}};
  part == kHeaderPart ? counter.write() : ResidualBins(mb, part).count(counter.out);
  return counter.out;
}

VPIPE_DEVICE void write_bins(const MacroblockLayer& mb, int part, Bin* bins) {
  HeaderBins<BinWriter> writer{mb, {bins}};
  part == kHeaderPart ? writer.write() : ResidualBins(mb, part).write(writer.out);
}

}  // namespace vpipe::gpu::h264
