#pragma once

// What defines the conversion stage, for its kernels and its CPU twin alike. Each plane is
//   1. read: turned, and mixed from the frame's components into levels of the stream's colour space;
//   2. filtered down its columns, to levels again;
//   3. filtered along its rows, and rounded to 8 bits.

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

/// The filter along one axis. For each output it has a record: the first input, then `taps` weights.
struct AxisFilter {
  const std::int16_t* records = nullptr;  ///< Null if output i is input i, or past the end the last.
  int taps = 0;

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
  AxisFilter vertical{};
  AxisFilter horizontal{};

  /// Whether each output is one 8-bit input, unchanged.
  [[nodiscard]] constexpr bool only_moves() const {
    return vertical.taps == 0 && horizontal.taps == 0 && count == 1 && bias == 0 &&
           gains[0] == 1 << (kLevelBits + kWeightBits);
  }
};

struct ConversionJob {
  ComponentView components[3] = {};
  bool wide = false;  ///< A sample is 10 bits, `shift` up in 16.
  int shift = 0;
  PlaneConversion planes[3] = {};
};

constexpr int wide_sample(const std::uint8_t* bytes, int shift) {
  return (bytes[0] | bytes[1] << 8) >> shift & 0x3ff;
}

/// `sum` is of weights times levels.
constexpr int level_of_sum(int sum) {
  return (sum + (1 << (kWeightBits - 1))) >> kWeightBits;
}

constexpr int sample_of_sum(int sum) {
  constexpr int kBits = kWeightBits + kLevelBits;
  const int sample = (sum + (1 << (kBits - 1))) >> kBits;
  return sample < 0 ? 0 : sample > 255 ? 255 : sample;
}

constexpr int sample_of_level(int level) {
  return sample_of_sum(level * (1 << kWeightBits));
}

}  // namespace vpipe
