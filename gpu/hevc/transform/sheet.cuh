#pragma once
// A warp transforms and quantises many blocks of one size at once, in shared memory. A lane takes a row or a
// column for the transforms, and a group of 4x4 coefficients for the rest.

#include "gpu/hevc/common/quality.cuh"
#include "gpu/hevc/transform/scans.cuh"
#include "gpu/hevc/transform/transforms.cuh"

namespace vpipe::gpu::hevc {

/// Room for 1,024 samples. They count as 64 slots, each a 4x4 block of samples or a group of coefficients. A
/// transform block takes a run of slots: its samples in Z order, and its groups in the order of their scan.
struct Sheet {
  static constexpr int kSlots = 64;

  /// Each row has two more, so that the lanes' rows start in different banks.
  alignas(4) std::int16_t values[kSlots * 24];
  alignas(4) std::int16_t levels[kSlots][18];

  // These are by slot. The quantiser leaves a transform block's costs in its first.
  BitsQ6 uncoded[kSlots];  ///< The RD cost of having no levels, less any flag.
  BitsQ6 cost[kSlots];
  BitsQ6 as_last[kSlots];
  std::int16_t last[kSlots];  ///< The last coefficient of a group that is to be sent, or -1 if it has none.
  Scan scans[kSlots];         ///< The caller sets that of each transform block's first slot.
};

/// The transform blocks that a sheet holds.
struct SheetUse {
  int log2_size;
  bool chroma;
  bool intra;
  std::uint64_t slots;  ///< A bit for each slot in use. They are whole transform blocks.

  [[nodiscard]] constexpr int block_slots() const { return parts_in(log2_size, 2); }
  [[nodiscard]] constexpr int first_of(int slot) const { return slot & -block_slots(); }
  [[nodiscard]] constexpr bool has(int slot) const { return (slots >> slot & 1) != 0; }
  [[nodiscard]] constexpr int pitch() const { return (1 << log2_size) + 2; }

  /// The index in `Sheet::values` of a place in the transform block that has `slot`.
  [[nodiscard]] constexpr int index(int slot, Point at) const {
    return ((slot >> 2 * (log2_size - 2) << log2_size) + at.y) * pitch() + at.x;
  }

  /// Shares the slots in use out among the lanes.
  template <class Visit>
  VPIPE_DEVICE void for_each_slot(Visit visit) const {
#pragma unroll 1
    for (int slot = lane(); slot < Sheet::kSlots; slot += 32) {
      if (has(slot)) visit(slot);
    }
  }

  VPIPE_DEVICE GroupScan scan(const Sheet& sheet, int slot) const {
    return {log2_size, chroma, intra ? sheet.scans[first_of(slot)] : Scan::diagonal, slot - first_of(slot)};
  }
};

VPIPE_DEVICE void put_samples(Sheet& sheet, const SheetUse& use, int slot, const Samples& block) {
  std::int16_t* first = sheet.values + use.index(slot, Point{}.part(slot - use.first_of(slot), 2));
#pragma unroll
  for (int i = 0; i < 16; i += 2)
    *reinterpret_cast<Word*>(first + i / 4 * use.pitch() + i % 4) = pack_halves(block[i], block[i + 1]);
}

VPIPE_DEVICE void get_samples(const Sheet& sheet, const SheetUse& use, int slot, Samples& block) {
  const std::int16_t* first = sheet.values + use.index(slot, Point{}.part(slot - use.first_of(slot), 2));
#pragma unroll
  for (int i = 0; i < 16; ++i) block[i] = first[i / 4 * use.pitch() + i % 4];
}

constexpr int clip_to_16_bits(int value) {
  return clamp(value, INT16_MIN, INT16_MAX);
}

/// Warp-wide. The forward transform goes over the rows and then the columns, and the inverse one the other
/// way.
template <int kLog2Size, bool kInverse>
VPIPE_DEVICE void transform_lines(Sheet& sheet, const SheetUse& use, int bit_depth) {
  constexpr int kSize = 1 << kLog2Size;
#pragma unroll 1
  for (int pass = 0; pass < 2; ++pass) {
    const bool columns = (pass == 0) == kInverse;
    const int shift = kInverse ? (columns ? 7 : 20 - bit_depth) : kLog2Size + (columns ? 6 : bit_depth - 9);
    const int step = columns ? kSize + 2 : 1;
#pragma unroll 1
    for (int line = lane();
         use.slots >> (line / kSize * parts_in(kLog2Size, 2) & 63) != 0 && line < 1024 / kSize; line += 32) {
      if (!use.has(line / kSize * parts_in(kLog2Size, 2))) continue;
      std::int16_t* first =
          sheet.values + (columns ? (line & -kSize) * (kSize + 2) + line % kSize : line * (kSize + 2));
      int values[kSize];
#pragma unroll
      for (int i = 0; i < kSize; ++i) values[i] = first[i * step];
      bool is_dst = false;
      if constexpr (kSize == 4) {
        is_dst = use.intra && !use.chroma;
        if (is_dst) dst<kInverse>(values);
      }
      if (!is_dst) kInverse ? inverse_dct(values) : forward_dct(values);
#pragma unroll
      for (int i = 0; i < kSize; ++i) {
        const int value = (values[i] + (1 << shift >> 1)) >> shift;
        first[i * step] = static_cast<std::int16_t>(kInverse ? clip_to_16_bits(value) : value);
      }
    }
    simt::sync_warp();
  }
}

/// Warp-wide. A lossless picture has no transform.
template <bool kInverse>
VPIPE_DEVICE void transform(const PictureJob& job, Sheet& sheet, const SheetUse& use) {
  simt::sync_warp();
  if (job.lossless) return;
  if (use.log2_size == 2) transform_lines<2, kInverse>(sheet, use, job.bit_depth);
  if (use.log2_size == 3) transform_lines<3, kInverse>(sheet, use, job.bit_depth);
  if (use.log2_size == 4) transform_lines<4, kInverse>(sheet, use, job.bit_depth);
  if (use.log2_size == 5) transform_lines<5, kInverse>(sheet, use, job.bit_depth);
}

/// Warp-wide. Leaves the decoded residuals in the sheet (8.6.2). `groups` and the bits of `coded` go by slot.
VPIPE_DEVICE void decode_levels(const PictureJob& job, const Quality& quality, Sheet& sheet,
                                const SheetUse& use, const Group* groups, std::uint64_t coded) {
  const int qp = quality.scaled_qp(job, use.chroma);
  const int scale = job.lossless ? 1 : 16 * level_scale(qp % 6) << qp / 6;
  const int shift = job.lossless ? 0 : job.bit_depth + use.log2_size - 5;
  simt::sync_warp();
  use.for_each_slot([&](int slot) {
    const GroupScan scan = use.scan(sheet, slot);
    const Group group = (coded >> slot & 1) != 0 ? groups[slot] : Group{};
#pragma unroll
    for (int n = 0; n < 16; ++n) {
      sheet.values[use.index(slot, scan.position(n))] =
          static_cast<std::int16_t>(clip_to_16_bits((group.values[n] * scale + (1 << shift >> 1)) >> shift));
    }
  });
  transform<true>(job, sheet, use);
}

}  // namespace vpipe::gpu::hevc
