#pragma once

#include <cstddef>
#include <cstdint>

#include "h264/macroblock.hpp"
#include "image.hpp"
#include "stage_definitions.hpp"

namespace vpipe::gpu {

/// A reference's luma at full, horizontal, vertical and diagonal half-sample positions, each with a margin.
struct HalfPelPlanes {
  static constexpr int kMargin = 16;

  std::uint8_t* data = nullptr;
  int pitch = 0;
  int rows = 0;

  constexpr HalfPelPlanes() = default;
  constexpr HalfPelPlanes(std::uint8_t* memory, const Geometry& size)
      : data(memory), pitch(size.coded_width() + 2 * kMargin), rows(size.coded_height() + 2 * kMargin) {}

  [[nodiscard]] constexpr int offset(int plane, int x, int y) const {
    return (plane * rows + y + kMargin) * pitch + x + kMargin;
  }

  static constexpr std::size_t bytes(const Geometry& size) {
    const HalfPelPlanes planes(nullptr, size);
    return std::size_t{4} * planes.pitch * planes.rows;
  }
};

/// A macroblock's current choice, as its neighbours see it.
struct FieldEntry {
  Motion motion;
  int skip_gain;  ///< The cost that it saves if its vector is the one that a skip infers.
};
static_assert(sizeof(FieldEntry) == 32);

/// A vector that was tried, and the cost of the residual that it leaves.
struct alignas(8) Candidate {
  MotionVector vector;
  int uncoded;  ///< Of the whole macroblock, if no residual is sent.
  int quadrants[4];
};

/// What a macroblock keeps from one motion pass to the next.
struct SearchState {
  static constexpr int kCapacity = 31;  // A lane each; the last lane weighs intra.

  int count;
  Candidate candidates[kCapacity];
  MotionVector seen[32];  ///< Its `Neighbourhood` when it last chose.
};

struct alignas(8) IntraEstimate {
  int cost;
  int tries_4x4;
};

/// The intra macroblocks, in an order in which each follows the ones that it predicts from.
struct Wavefront {
  int* memory = nullptr;
  int macroblocks = 0;

  static constexpr int ints(const Geometry& size) { return 2 * size.macroblocks() + 2; }

  [[nodiscard]] constexpr int* reconstructed() const { return memory; }
  [[nodiscard]] constexpr int* order() const { return memory + macroblocks; }
  [[nodiscard]] constexpr int* count() const { return order() + macroblocks; }
  [[nodiscard]] constexpr int* next_ticket() const { return count() + 1; }
};

/// `macroblock_layer()`, most significant bit first, less any I_PCM samples.
struct MacroblockBits {
  std::uint32_t words[kMaxMacroblockBits / 32];
};

/// Where a macroblock goes in the slice. One more, after the last, has the slice's length as its `position`.
struct alignas(16) Placement {
  int bits;  ///< Of its `MacroblockBits`; 0 if it is skipped.
  int pcm;
  int skip_run;
  int position;  ///< In bits, of its `mb_skip_run`.
};

struct SliceHeader {
  std::uint8_t bytes[16];
  int bits;
};

/// Both are multiples of 16, and hold the worst case.
constexpr std::size_t max_rbsp_bytes(const Geometry& size) {
  constexpr std::size_t kSkipRunBytes = 5;
  return ((kMaxMacroblockBits / 8 + kSkipRunBytes) * size.macroblocks() + 64) / 32 * 32;
}

constexpr std::size_t max_escaped_bytes(const Geometry& size) {
  return max_rbsp_bytes(size) * 3 / 2;
}

/// One picture on its way through the kernels, in the order in which they use the members.
struct PictureJob {
  Geometry size;
  bool intra;
  int qp;
  int max_vertical_mv;
  Yuv source;
  const BlockCost* costs;
  Yuv reference;
  HalfPelPlanes interpolated;  ///< Of `reference`; in the end, of `picture`.

  FieldEntry* fields[2];  ///< The first holds the last picture's motion; in the end, this one's.
  IntraEstimate* intra_estimates;
  SearchState* searches;
  Wavefront wavefront;
  Macroblock* macroblocks;
  Levels* levels;
  Yuv unfiltered;
  Yuv picture;

  SliceHeader header{};
  MacroblockBits* bits;
  Placement* placements;
  std::uint32_t* rbsp;  ///< Most significant bit first.
  std::uint8_t* escaped;
  std::uint8_t* slice;  ///< In mapped memory, as is `slice_bytes`.
  int* slice_bytes;
};

}  // namespace vpipe::gpu
