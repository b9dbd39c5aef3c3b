#pragma once

// What defines the conversion stage, for its kernels and its CPU twin alike. After any colour mapping
// (color_job.hpp), each plane is
//   1. read: turned, and mixed from the frame's components into levels of the stream's colour space;
//   2. filtered down its columns, to levels again;
//   3. filtered along its rows, and rounded to the stream's depth. An 8-bit plane is dithered if it had more.
// A level is an 8-bit code with a fraction at every depth, so it holds a 12-bit code exactly.

#include <cstddef>
#include <cstdint>

namespace vpipe {

inline constexpr int kLevelBits = 6;    ///< The fraction of a level, which fits 16 bits with its overshoot.
inline constexpr int kWeightBits = 14;  ///< The fraction of a filter's weight, and of a gain.

/// One component of the upright picture. Turning and mirroring are in its steps.
struct ComponentView {
  const std::uint8_t* origin = nullptr;
  std::ptrdiff_t x_step = 0;
  std::ptrdiff_t y_step = 0;
};

/// Where a sample is in its byte, or in its little-endian word of 16 bits.
struct SampleCoding {
  int shift = 0;
  int mask = 0xff;

  [[nodiscard]] constexpr bool is_wide() const { return mask > 0xff; }
  [[nodiscard]] constexpr int sample_of(int word) const { return word >> shift & mask; }
  [[nodiscard]] constexpr bool is_exceeded_by(int word) const { return word >> shift > mask; }
  constexpr int wide_sample(const std::uint8_t* bytes) const { return sample_of(bytes[0] | bytes[1] << 8); }
};

/// The filter along one axis. For each output it has a record: the first input, then `taps` weights.
struct AxisFilter {
  const std::int16_t* records = nullptr;  ///< Null if output i is input i, or past the end the last.
  int taps = 0;
  int step_q8 = 0;  ///< It is more than the inputs from one output to the next.

  [[nodiscard]] constexpr const std::int16_t* record(int output) const {
    return records + output * (taps + 1);
  }
};

struct PlaneConversion {
  int first = 0;  ///< It mixes `count` components from this one on: none, one or three.
  int count = 0;
  int gains[3] = {};
  int bias = 0;
  int columns = 0;  ///< Of the input.
  int rows = 0;
  int width = 0;  ///< Of the output.
  int height = 0;
  int left = 0;  ///< Where the output stands in the picture's plane, the rest of which is `black`.
  int top = 0;
  int whole_width = 0;
  int whole_height = 0;
  int black = 0;
  AxisFilter vertical{};
  AxisFilter horizontal{};

  [[nodiscard]] constexpr bool has_bars() const { return width < whole_width || height < whole_height; }

  /// Whether each output of an 8-bit plane is one 8-bit input, unchanged.
  [[nodiscard]] constexpr bool only_moves() const {
    return vertical.taps == 0 && horizontal.taps == 0 && count == 1 && bias == 0 &&
           gains[0] == 1 << (kLevelBits + kWeightBits);
  }
};

struct ConversionJob {
  ComponentView components[3] = {};
  SampleCoding coding{};
  bool dithers = false;
  PlaneConversion planes[3] = {};
};

/// `sum` is of weights times levels.
constexpr int level_of_sum(int sum) {
  return (sum + (1 << (kWeightBits - 1))) >> kWeightBits;
}

/// What is added to a level before its fraction is dropped: a half, or an entry of Bayer's 8x8 matrix. That
/// pattern stands still and repeats within a transform block, so it costs an encoder far less than noise.
constexpr int threshold_at(bool dithers, int x, int y) {
  const int z = x ^ y;
  const int bayer = (z & 1) << 5 | (y & 1) << 4 | (z & 2) << 2 | (y & 2) << 1 | (z & 4) >> 1 | (y & 4) >> 2;
  static_assert(kLevelBits == 6);
  return 32 + ((bayer - 32) & -static_cast<int>(dithers));
}

constexpr int sample_of_level(int level, int threshold) {
  const int sample = (level + threshold) >> kLevelBits;
  return sample < 0 ? 0 : sample > 255 ? 255 : sample;
}

/// The sample of the type `T` for a level. Only 8 bits are dithered.
template <class T>
constexpr T sample_of_level(int level, int threshold, int bit_depth) {
  if (sizeof(T) == 1) return sample_of_level(level, threshold);
  const int fraction = kLevelBits + 8 - bit_depth;
  const int sample = (level + (1 << fraction >> 1)) >> fraction;
  const int largest = (1 << bit_depth) - 1;
  return sample < 0 ? 0 : sample > largest ? largest : sample;
}

}  // namespace vpipe
