#pragma once

// residual_block_cavlc (7.3.5.3.2, 9.2), a block to a lane.

#include "gpu/h264/common/macroblock.hpp"
#include "gpu/h264/entropy/cavlc_tables.cuh"
#include "gpu/warp/bits.cuh"

namespace vpipe::gpu::h264 {

/// The most that a level_prefix of 15, Baseline's limit, can always carry.
inline constexpr int kMaxLevel = 2063;

/// One of the blocks of `Levels`.
struct ResidualBlock {
  bool sent;
  int index;  ///< Its index in `total_coeff`, or -1 for a DC block.
  int first;  ///< The scan position of its first coefficient.
  int size;
};

VPIPE_DEVICE ResidualBlock residual_block(int place, const Macroblock::Header& header) {  // 7.3.5.3
  const int ac = header.kind == MbKind::intra16x16 ? 1 : 0;
  if (place == Levels::kLumaDc) return {ac != 0, -1, 0, 16};
  if (place < Levels::kChromaDc) return {(header.cbp >> (place - 1) / 4 & 1) != 0, place - 1, ac, 16 - ac};
  if (place < Levels::kChromaDc + 2) return {header.cbp >= 16, -1, 0, 4};
  return {header.cbp >= 32 && place < Levels::kCount, place - 3, 1, 15};
}

VPIPE_DEVICE Code code_of(TableCode code) {
  return {code.value, code.length};
}

VPIPE_DEVICE std::uint32_t nonzero_levels(const std::int16_t* levels) {
  std::uint32_t mask = 0;  // The odd levels gather in its high half.
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const Words4 pairs = reinterpret_cast<const Words4*>(levels)[half];
    // No level is as low as -32768, so its low 15 bits tell.
#pragma unroll
    for (const Word pair : pairs.word) mask = mask >> 2 | (((pair & 0x7fff7fff) + 0x7fff7fff) & 0x80008000);
  }
  return (mask >> 1 | mask >> 16) & 0xffff;
}

VPIPE_DEVICE Code coeff_token(int total, int trailing_ones, int nC) {
  if (nC >= 8) return {static_cast<std::uint32_t>(total == 0 ? 3 : (total - 1) << 2 | trailing_ones), 6};
  return code_of(kCoeffToken[nC < 0 ? 3 : minimum(nC / 2, 2)][total][trailing_ones]);
}

VPIPE_DEVICE Code level_code(int code, int suffix_length) {  // 9.2.2.1
  const int escape = suffix_length == 0 ? 30 : 15 << suffix_length;
  if (code >= escape) return {static_cast<std::uint32_t>(4096 + code - escape), 28};
  if (suffix_length == 0 && code >= 14) return {static_cast<std::uint32_t>(16 + code - 14), 19};
  const int marker = 1 << suffix_length;
  return {static_cast<std::uint32_t>(marker | (code & (marker - 1))),
          (code >> suffix_length) + 1 + suffix_length};
}

template <class Sink>
VPIPE_DEVICE void write_levels(const std::int16_t* levels, std::uint32_t rest, int nC, Sink& out) {
  const int total = simt::population(rest);
  Code signs{};
  for (; rest != 0 && signs.length < 3 && absolute(levels[highest_bit(rest)]) == 1; ++signs.length) {
    signs.value = signs.value << 1 | (levels[take_last(rest)] < 0 ? 1 : 0);
  }
  const Code token = coeff_token(total, signs.length, nC);
  out.put({token.value << signs.length | signs.value, token.length + signs.length});
  int suffix_length = total > 10 && signs.length < 3 ? 1 : 0;
  for (int bias = signs.length < 3 ? 2 : 0; rest != 0; bias = 0) {
    const int level = levels[take_last(rest)];
    out.put(level_code((level > 0 ? 2 * level - 2 : -2 * level - 1) - bias, suffix_length));
    suffix_length = maximum(suffix_length, 1);
    if (absolute(level) > 3 << (suffix_length - 1) && suffix_length < 6) ++suffix_length;
  }
}

template <class Sink>
VPIPE_DEVICE void write_runs(std::uint32_t rest, int size, Sink& out) {
  const int total = simt::population(rest);
  if (total == 0 || total == size) return;
  int position = take_last(rest);
  int zeros_left = position + 1 - total;
  out.put(
      code_of(size == 4 ? kChromaDcTotalZeros[total - 1][zeros_left] : kTotalZeros[total - 1][zeros_left]));
  while (zeros_left > 0 && rest != 0) {
    const int run = position - 1 - highest_bit(rest);
    out.put(code_of(kRunBefore[minimum(zeros_left, 7) - 1][run]));
    zeros_left -= run;
    position = take_last(rest);
  }
}

/// `levels` is read only if `stored`.
template <class Sink>
VPIPE_DEVICE void write_block(const std::int16_t* levels, const ResidualBlock& block, bool stored, int nC,
                              Sink& out) {
  const std::uint32_t mask = stored ? nonzero_levels(levels) >> block.first & ((1U << block.size) - 1) : 0;
  write_levels(levels + block.first, mask, block.size == 4 ? -1 : nC, out);
  write_runs(mask, block.size, out);
}

}  // namespace vpipe::gpu::h264
