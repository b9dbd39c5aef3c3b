#pragma once

// The arithmetic coder and the NAL escaping that H.264 and HEVC share. The coder's kernels are templates on a
// struct `Codec`, which has these members:
//   Job                       a picture's job, with a `size`, a `type`, a `slicing`, and `SliceBuffers out`;
//   uses_cabac(job)           whether that picture is for this coder;
//   units(job)                how many coding units it has, each with a `BinRange`;
//   kReservedBins             the places that each unit has at the start of the pool;
//   kMaxUnitBins              the most bins of a unit;
//   kPcmBits                  the size of a unit's raw samples;
//   kMaxSliceOverheadBytes    the most that a slice's start code, header and end take;
//   SliceStart                writes what precedes a slice's data;
//   binarise_again(...)       makes, warp-wide, the bins of a unit that the pool had no room for;
//   initial_state(job)        the state in which this thread's context starts a slice;
//   pcm_word(job, unit, i)    word `i` of a unit's raw samples.

#include <cstdint>

#include "gpu/cabac/bin.hpp"
#include "vpipe/stats.hpp"

namespace vpipe::gpu {

/// Where a coding unit's `Bin`s are in the picture's pool.
struct alignas(8) BinRange {
  int first;  ///< -1 if the pool had no room.
  std::int16_t count;
  std::int16_t pcm;
};

/// What the kernels of one picture add up. The host gets a copy.
struct SliceTotals {
  int qp;     ///< SliceQPY.
  int bits;   ///< The size of the slices with their start codes, before escaping. It is whole bytes, and true
              ///< even if they did not fit.
  int bytes;  ///< Their size once they are escaped, or 0 if they did not fit.
  int bins;   ///< The bins as the standard counts them, for its limit on bins.
  int pooled_bins;
  int pcm_units;
  int tiles;
  int next_tile;
};

/// The memory in which a picture's bins become NAL units, in the order of its use.
struct SliceBuffers {
  SliceTotals* totals{};
  Bin* bins{};  ///< The pool.
  int bin_room{};
  BinRange* bin_ranges{};
  TileRecord* tiles{};
  Handover* handovers{};
  std::uint32_t* digits{};  ///< See `Digits`.
  std::uint32_t* rbsp{};    ///< The slices before they are escaped, most significant bit first.
  int* slice_starts{};      ///< The byte of `rbsp` at which each starts.
  std::uint8_t* escaped{};
  std::uint8_t* packet{};  ///< In mapped memory, as is `host_totals`.
  SliceTotals* host_totals{};
  int packet_room{};  ///< A multiple of 16. A longer packet stays in `escaped`.
  /// The bytes of `rbsp`, a multiple of 32. `digits` has twice as many, and `escaped` one and a half times.
  int rbsp_room{};

  /// Whether `rbsp` holds this many bits, and the few bytes past them that the coders touch.
  [[nodiscard]] constexpr bool has_room(int bits) const { return bits / 8 + 16 <= rbsp_room; }
};

/// The blocks that code a picture. They are about as many as such a picture usually has tiles.
template <class Job>
constexpr int coders(const Job& job) {
  return divide_up(most_coders(job.size), job.type == PictureType::i   ? 1
                                          : job.type == PictureType::p ? 2
                                                                       : 4);
}

/// The part of the `handover_slots` that a picture uses.
template <class Job>
constexpr int ring_slots(const Job& job) {
  return handover_slots(job.size) - most_coders(job.size) + coders(job);
}

}  // namespace vpipe::gpu
