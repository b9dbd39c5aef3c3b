#pragma once

// The arithmetic coder's interval (9.3.4.2), for bins whose states are known.
//
// The range after a less probable symbol (LPS) comes from a table, which only two bits of the old range
// index. So a tile is cut into chunks that each start on an LPS, and each chunk is run from all four cases.
// The bins before the first LPS, the head, are run from all 256 ranges. That gives every part a map from its
// starting range to its outcome, and a scan composes the maps. Once the tile's true start is known, two
// look-ups give each chunk its own, and the chunks run once more to add their terms to `low`.

#include "gpu/cabac/bins.cuh"
#include "gpu/cabac/digits.cuh"

namespace vpipe::gpu {

/// codIRange, and how many bits have been shifted out of codILow.
struct Interval {
  int range;
  int position;

  /// An outcome packs the number of bits that some bins shift out above the 9 bits of the range that they
  /// leave.
  [[nodiscard]] constexpr Interval after(int outcome) const {
    return {outcome & 511, position + (outcome >> 9)};
  }
};

inline constexpr int kInitialRange = 510;
/// How far the lowest bit of codILow lies after the position.
inline constexpr int kLowBits = 8;

/// Follows the interval through one tile. This struct is its shared memory.
struct IntervalCoder {
  static constexpr int kChunks = kCoderThreads / 4;

  /// The outcomes of a chunk, by qCodIRangeIdx at its start. All 0 if it is empty.
  struct alignas(16) Map {
    int outcomes[4];

    VPIPE_DEVICE int from(int range) const {
      const int index = range >> 6 & 3;
      return index < 2 ? (index == 0 ? outcomes[0] : outcomes[1]) : (index == 2 ? outcomes[2] : outcomes[3]);
    }

    /// The map of this chunk followed by `next`.
    VPIPE_DEVICE Map operator+(const Map& next) const {
      Map both;
#pragma unroll
      for (int i = 0; i < 4; ++i) both.outcomes[i] = (outcomes[i] & ~511) + next.from(outcomes[i]);
      return select(outcomes[0] == 0, next, select(next.outcomes[0] == 0, *this, both));
    }
  };

  Word lps_ranges[64];
  // A bit for each bin: whether it is an LPS, and whether it adds anything to `low`.
  std::uint32_t lps_bits[kTileBins / 32];
  std::uint32_t term_bits[kTileBins / 32];
  int heads[256];  ///< The head's outcomes, by range.
  /// Each chunk's map. After the scan, each covers all the chunks up to and including its own.
  Map maps[kChunks];
  // Each chunk's bins. The head has the index `kChunks`.
  std::int16_t firsts[kChunks + 1];
  std::int16_t ends[kChunks + 1];

  /// Block-wide. Makes the maps, which needs nothing from earlier tiles.
  VPIPE_DEVICE void map(const Bin* bins, int count) {
    if (simt::thread() < 64) lps_ranges[simt::thread()] = kLpsRanges[simt::thread()];
    mark(bins, count);
    simt::sync_block();
    map_chunk(bins, count);
    simt::sync_block();
    if (warp() == 0) scan_maps();
    if (simt::thread() >= kCoderThreads - 256) map_head(bins, count, kCoderThreads - 1 - simt::thread());
    simt::sync_block();
  }

  /// Where the head and the first `chunks` chunks leave an interval that starts the tile.
  VPIPE_DEVICE Interval advance(const Interval& start, int chunks = kChunks) const {
    const Interval headed = start.after(heads[start.range - 256]);
    const int outcome = chunks == 0 ? 0 : maps[chunks - 1].outcomes[headed.range >> 6 & 3];
    return outcome == 0 ? headed : headed.after(outcome);
  }

  /// The range in which the tile ends from any start, or 0 if that depends on the start.
  VPIPE_DEVICE int converged_range() const {
    const int* all = maps[kChunks - 1].outcomes;
    const int differences = (all[0] ^ all[1]) | (all[0] ^ all[2]) | (all[0] ^ all[3]);
    return (differences & 511) == 0 ? all[0] & 511 : 0;
  }

  /// Adds the tile's terms of `low` to `digits`. A thread takes a chunk.
  VPIPE_DEVICE void add_terms(const Bin* bins, const Interval& tile_start, Digits digits) const {
    const int chunk = simt::thread();
    if (chunk > kChunks) return;
    const Interval start = chunk == kChunks ? tile_start : advance(tile_start, chunk);
    const int end = end_of_terms(firsts[chunk], ends[chunk]);
    int range = start.range;
    int digit = start.position / 16;
    // The bits from that digit's start through the lowest of `low`.
    int filled = start.position % 16 + kLowBits + 1;
    std::uint64_t low = 0;
    for (int i = firsts[chunk]; i < end; i += 4) {
      for_four(bins, i, end, [&](int bin, Word ranges) {
        const Step step = take(bin, ranges, range);
        low = ((low + step.skipped) << step.shift) + (is_bypass(bin) ? (bin & 0xff) * range : 0);
        filled += step.shift;
      });
      while (filled > 16 + kLowBits) {
        filled -= 16;
        digits.add_to(digit++, static_cast<std::uint32_t>(low >> filled));
        low &= (std::uint64_t{1} << filled) - 1;
      }
    }
    low <<= 32 - filled;
    digits.add_to(digit, static_cast<std::uint32_t>(low >> 16));
    digits.add_to(digit + 1, low & 0xffff);
  }

 private:
  struct Step {
    int skipped;  ///< The part of the range that lies below the bin's.
    int shift;
  };

  static constexpr bool is_lps(int bin) {
    return !is_bypass(bin) && bin % 2 != 0;
  }

  /// Loads four bins, and then calls `visit(bin, its row of rangeTabLPS)` for each. A bypass bin's row is 0.
  /// From `end` on, the bin is 0 too, which changes nothing.
  template <class Visit>
  VPIPE_DEVICE void for_four(const Bin* bins, int first, int end, Visit visit) const {
    int own[4];
    Word ranges[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      own[i] = first + i < end ? bins[first + i] : 0;
      ranges[i] = first + i < end && !is_bypass(own[i]) ? lps_ranges[own[i] / 2] : 0;
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) visit(own[i], ranges[i]);
  }

  static VPIPE_DEVICE int lps_range(Word ranges, int range) {
    return static_cast<int>(simt::permute(0, ranges, range >> 6));
  }

  /// Narrows `range` by one bin. It has no branches, because a warp's lanes meet all kinds of bin at once.
  static VPIPE_DEVICE Step take(int bin, Word ranges, int& range) {
    const int lps = lps_range(ranges, range);
    const int mps = range - lps;
    const int narrowed = is_lps(bin) ? lps : mps;
    const int shift = simt::leading_zeros(narrowed) - 23;
    range = narrowed << shift;
    return {is_lps(bin) ? mps : 0, shift + (bin >> kBypassCountShift)};
  }

  VPIPE_DEVICE void mark(const Bin* bins, int count) {
    for (int i = simt::thread(); i - lane() < count; i += kCoderThreads) {
      const int bin = i < count ? bins[i] : 0;
      const std::uint32_t lps = simt::ballot(is_lps(bin));
      const std::uint32_t bypass = simt::ballot(is_bypass(bin));
      if (lane() != 0) continue;
      lps_bits[i / 32] = lps;
      term_bits[i / 32] = lps | bypass;
    }
  }

  /// The first LPS from `first` on, or `end` if none comes before that.
  VPIPE_DEVICE int next_lps(int first, int end) const {
    for (int i = first; i < end; i = (i | 31) + 1) {
      if (const std::uint32_t rest = lps_bits[i / 32] >> i % 32) return minimum(i + lowest_bit(rest), end);
    }
    return end;
  }

  VPIPE_DEVICE int end_of_terms(int first, int end) const {
    for (int i = end - 1; i >= first; i = (i & ~31) - 1) {
      if (const std::uint32_t rest = term_bits[i / 32] << (31 - i % 32))
        return i + 1 - simt::leading_zeros(rest);
    }
    return first;
  }

  /// Four threads take a chunk. It starts at the first LPS in its share of the bins, and if there is none the
  /// chunk before runs on.
  VPIPE_DEVICE void map_chunk(const Bin* bins, int count) {
    const int index = simt::thread() / 4;
    const int share = divide_up(count, kChunks) | 1;  // An odd share spreads the chunks over the banks.
    const int limit = minimum(share * (index + 1), count);
    const int first = next_lps(share * index, limit);
    const int end = first < limit ? next_lps(limit, count) : first;
    int range = 256 + 64 * (simt::thread() % 4);
    int shifted = 0;
    for (int i = first; i < end; i += 4)
      for_four(bins, i, end, [&](int bin, Word ranges) { shifted += take(bin, ranges, range).shift; });
    maps[index].outcomes[simt::thread() % 4] = first < end ? shifted << 9 | range : 0;
    if (simt::thread() % 4 != 0) return;
    firsts[index] = first;
    ends[index] = end;
  }

  VPIPE_DEVICE void map_head(const Bin* bins, int count, int index) {
    const int end = next_lps(0, count);
    int range = 256 + index;
    int shifted = 0;
    for (int i = 0; i < end; i += 4) {
      for_four(bins, i, end, [&](int bin, Word ranges) {
        range -= lps_range(ranges, range);
        shifted += (bin >> kBypassCountShift) + (range < 256 ? 1 : 0);
        range = range < 256 ? 2 * range : range;
      });
    }
    heads[index] = shifted << 9 | range;
    if (index != 0) return;
    firsts[kChunks] = 0;
    ends[kChunks] = end;
  }

  /// Warp-wide.
  VPIPE_DEVICE void scan_maps() {
    constexpr int kShare = kChunks / 32;
    Map* const own = maps + kShare * lane();
    Map through = own[0];
#pragma unroll
    for (int i = 1; i < kShare; ++i) own[i] = through = through + own[i];
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2)
      through = select(lane() >= distance, shuffle(through, lane() - distance), Map{}) + through;
    const Map before = select(lane() > 0, shuffle(through, lane() - 1), Map{});
#pragma unroll
    for (int i = 0; i < kShare; ++i) own[i] = before + own[i];
  }
};

}  // namespace vpipe::gpu
