#pragma once

// What the stages read and write. Nothing here owns memory, and CUDA kernels in C++17 may include it.

#include <cstddef>
#include <cstdint>
#include <optional>

#include "vpipe/frame.hpp"

namespace vpipe {

/// Samples in rows that are `pitch` bytes apart. The pitch may be negative; the address and the pitch need
/// only be multiples of a sample's size. `Memory::pinned` counts as host memory.
template <class Void>
struct BasicSamplePlane {
  Void* data = nullptr;
  std::ptrdiff_t pitch = 0;
  int width = 0;  ///< From 1 to `kMaxFrameSide`, as is the height.
  int height = 0;
  Memory memory = Memory::host;
  SampleType samples = SampleType::integer;  ///< 8 bits. Only `reduce` and `Stencil` take floats.
};

using SamplePlane = BasicSamplePlane<const void>;
using MutableSamplePlane = BasicSamplePlane<void>;

/// `size` records, one after another, in host or device memory.
template <class Record>
struct Records {
  Record* data = nullptr;
  std::size_t size = 0;
  Memory memory = Memory::host;
};

/// How many blocks cover a plane. Their records go row by row, and past its edges a plane repeats them.
[[nodiscard]] constexpr std::size_t block_count(int width, int height, int block_size) {
  return static_cast<std::size_t>((width + block_size - 1) / block_size) *
         static_cast<std::size_t>((height + block_size - 1) / block_size);
}

/// The vector from a block to its match in the reference, in whole samples. Positive is right and down.
struct BlockVector {
  std::int16_t x = 0;
  std::int16_t y = 0;
};

struct BlockMotion {
  BlockVector vector{};
  std::uint32_t distortion = 0;  ///< The sum of squared differences.
  std::uint32_t cost = 0;        ///< The distortion plus lambda times the vector's bits.
};
static_assert(sizeof(BlockMotion) == 12);

inline constexpr int kMaxSearchRange = 64;
inline constexpr int kMaxLambda = 1 << 24;
inline constexpr int kMaxPredictor = 32767 - kMaxSearchRange;  ///< A longer one is shortened to this.

struct MotionSettings {
  int block_size = 16;  ///< 8, 16, 32 or 64.
  int range = 16;       ///< How far it looks each way from the predictor, 0 to `kMaxSearchRange`.
  /// The price of a bit, 0 to `kMaxLambda`. A vector's bits are those of the signed Exp-Golomb codes of its
  /// two differences from the predictor.
  int lambda = 0;
};

/// A search of one plane in one reference. Several references take several jobs.
struct MotionJob {
  SamplePlane plane{};
  SamplePlane reference{};                  ///< It has the plane's size.
  Records<BlockMotion> motion{};            ///< One for each block.
  Records<const BlockVector> predictors{};  ///< One for each block; with none, all are zero.
};

struct IntraJob {
  SamplePlane plane{};
  /// For each block, the least sum of squared differences from its rounded mean, from the row above it, or
  /// from the column to its left.
  Records<std::uint32_t> costs{};
};

struct DenoiseJob {
  SamplePlane plane{};
  MutableSamplePlane filtered{};  ///< It has the plane's size, and must not overlap it.
};

/// The sums are exact for 8-bit samples. Floating-point ones are added as doubles in a fixed order; a NaN
/// among them makes the sums NaN, and is left out of the minimum and maximum.
struct PlaneSums {
  double sum = 0;
  double sum_of_squares = 0;
  double minimum = 0;
  double maximum = 0;
  double squared_error = 0;  ///< With no reference this is 0, and so is the PSNR.
  double psnr = 0;           ///< In decibels, and at most 100.
};
static_assert(sizeof(PlaneSums) == 48);

inline constexpr int kMaxStackRows = 1 << 30;

struct ReduceJob {
  SamplePlane plane{};
  Records<PlaneSums> sums{};  ///< One for each plane.
  SamplePlane reference{};    ///< It has the plane's size and sample type, or no `data` if there is none.
  /// The peak value for the PSNR. Unset, it is 255 for 8-bit samples and 1 for the others.
  std::optional<double> peak{};

  /// The job is a stack of this many planes, with at most `kMaxStackRows` rows in all. On the device it costs
  /// the host no more than one plane does.
  int count = 1;
  std::ptrdiff_t stride = 0;            ///< The bytes from one plane of the stack to the next.
  std::ptrdiff_t reference_stride = 0;  ///< With 0, all have the same reference.
};

/// How a `LookAhead` matched a 16x16 macroblock with the frame before. The costs are the encoder's estimates
/// of the rate-distortion (RD) cost of the luma that a prediction leaves, at the finest quantiser. They go
/// roughly with bits, and a perfect prediction costs 0.
struct MacroblockAnalysis {
  std::int16_t quarters_x = 0;  ///< The vector, in quarter samples. Positive is right and down.
  std::int16_t quarters_y = 0;
  /// Each 8x8 quadrant is predicted with a vector near that one. In the first frame, this is the intra cost.
  std::uint32_t inter_cost = 0;
  /// Each quadrant is predicted from its mean, the row above it or the column to its left, whichever is best.
  std::uint32_t intra_cost = 0;
};
static_assert(sizeof(MacroblockAnalysis) == 12);

}  // namespace vpipe
