#pragma once

// The arithmetic coder's interval (9.3.4.2), for bins whose states are known. After a less probable bin, only
// two bits of the range before it matter. So a tile is cut into chunks that start on one, each chunk is run
// from all four cases, and a scan tells it which holds. `low` is a sum, to which each chunk then adds its own
// terms.

#include "h264/cabac_states.cuh"

namespace vpipe::gpu {

/// codIRange, and how many bits have been shifted out of codILow.
struct Interval {
  int range;
  int position;
};

inline constexpr int kInitialRange = 510;
/// How far the lowest bit of codILow lies after the position.
inline constexpr int kLowBits = 8;

/// The slice as a sum: 16 bits to a word, above which carries collect.
struct Digits {
  std::uint32_t* words;

  /// A code of up to 16 bits.
  VPIPE_DEVICE void add(int position, Code code) const {
    const int end = position + code.length;
    const std::uint32_t placed = code.value << (-end & 15);
    add_to((end - 1) / 16, placed & 0xffff);
    add_to((end - 1) / 16 - 1, placed >> 16);
  }

  VPIPE_DEVICE void add_to(int digit, std::uint32_t value) const {
    if (value != 0) simt::atomic_add(reinterpret_cast<int*>(words + digit), static_cast<int>(value));
  }
};

/// This struct is its shared memory.
struct IntervalCoder {
  static constexpr int kChunks = kCoderThreads / 4;

  /// By qCodIRangeIdx at a chunk's start: the bits that it shifts, over its last range. All 0 if it is empty.
  struct Map {
    int outcomes[4];

    VPIPE_DEVICE int from(int range) const {
      const int index = range >> 6 & 3;
      return index < 2 ? (index == 0 ? outcomes[0] : outcomes[1]) : (index == 2 ? outcomes[2] : outcomes[3]);
    }

    VPIPE_DEVICE Map operator+(const Map& next) const {
      Map both;
#pragma unroll
      for (int i = 0; i < 4; ++i) both.outcomes[i] = (outcomes[i] & ~511) + next.from(outcomes[i]);
      return select(outcomes[0] == 0, next, select(next.outcomes[0] == 0, *this, both));
    }
  };

  struct Chunk {
    int first;
    int end;
    Interval start;
  };

  Word lps_ranges[64];
  alignas(16) Map maps[kChunks];
  std::int16_t firsts[kChunks];
  std::int16_t ends[kChunks];
  BlockScan<Map, kCoderThreads> scan;

  VPIPE_DEVICE void load_tables() {
    if (simt::thread() < 64) lps_ranges[simt::thread()] = kLpsRanges[simt::thread()];
  }

  /// Block-wide. Moves `interval` over `count` bins, and returns this thread's part of them.
  VPIPE_DEVICE Chunk measure(const Bin* bins, int count, Interval& interval) {
    map_chunk(bins, count, interval.range);
    simt::sync_block();
    const int index = minimum(simt::thread(), kChunks - 1);
    const bool has_one = index == simt::thread();
    const auto [before, total] = scan(select(has_one, maps[index], Map{}), Add{});
    const auto after = [&](const Map& map) {
      return map.outcomes[0] == 0
                 ? interval
                 : Interval{map.outcomes[0] & 511, interval.position + (map.outcomes[0] >> 9)};
    };
    const Chunk chunk{firsts[index], has_one ? ends[index] : 0, after(before)};
    interval = after(total);
    return chunk;
  }

  VPIPE_DEVICE void add_terms(const Bin* bins, const Chunk& chunk, Digits digits) const {
    int range = chunk.start.range;
    int digit = chunk.start.position / 16;
    int filled = chunk.start.position % 16 + kLowBits + 1;  // From that digit's start through the lowest bit.
    std::uint64_t low = 0;
    for (int i = chunk.first; i < chunk.end; ++i) {
      const int bin = bins[i];
      const Step step = take(bin, range);
      low = ((low + step.skipped) << step.shift) + (is_bypass(bin) ? (bin & 0xff) * range : 0);
      filled += step.shift;
      if (filled < 32) continue;
      filled -= 16;
      digits.add_to(digit++, static_cast<std::uint32_t>(low >> filled));
      low &= (std::uint64_t{1} << filled) - 1;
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

  /// Without branches, as a warp's lanes meet all kinds of bin at once.
  VPIPE_DEVICE Step take(int bin, int& range) const {
    const Word ranges = is_bypass(bin) ? 0 : lps_ranges[bin / 2 % 64];
    const int lps_range = static_cast<int>(simt::permute(ranges, 0, 0x4440 + (range >> 6 & 3)));
    const int mps_range = range - lps_range;
    const int narrowed = is_lps(bin) ? lps_range : mps_range;
    const int shift = simt::leading_zeros(narrowed) - 23;
    range = narrowed << shift;
    return {is_lps(bin) ? mps_range : 0, shift + (bin >> kBypassCountShift)};
  }

  /// Four threads take a chunk. It starts at the first LPS in its share of the bins, and if there is none the
  /// chunk before runs on.
  VPIPE_DEVICE void map_chunk(const Bin* bins, int count, int first_range) {
    const int index = simt::thread() / 4;
    const int share = divide_up(count, kChunks) | 1;  // Odd, which spreads the chunks over the banks.
    const int limit = minimum(share * (index + 1), count);
    int first = share * index;
    while (index > 0 && first < limit && !is_lps(bins[first])) ++first;
    int range = index == 0 ? first_range : 256 + 64 * (simt::thread() % 4);
    int shifted = 0;
    int end = first;
    for (; first < limit && end < count && (end < limit || !is_lps(bins[end])); ++end)
      shifted += take(bins[end], range).shift;
    maps[index].outcomes[simt::thread() % 4] = first < limit ? shifted << 9 | range : 0;
    if (simt::thread() % 4 != 0) return;
    firsts[index] = first;
    ends[index] = end;
  }
};

}  // namespace vpipe::gpu
