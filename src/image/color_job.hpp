#pragma once

// What defines colour mapping, for its kernel and its CPU twin alike. It is the first step of a conversion
// whose planes cannot be treated one by one: under alpha, or another matrix, transfer or gamut. Each pixel is
//   1. read upright, with its chroma interpolated, and made R'G'B';
//   2. if its light changes: made linear, brought into the stream's gamut, and tone-mapped;
//   3. laid over the background;
//   4. given the stream's curve and matrix.
//
// Light spans too many octaves for 32-bit integers. Floats give the same bits everywhere, because only
// sums and products are used, and the build fuses none of them.

#include <cstdint>

#include "src/image/conversion_job.hpp"

namespace vpipe {

struct Triple {
  float x = 0;
  float y = 0;
  float z = 0;

  constexpr Triple operator+(Triple b) const { return {x + b.x, y + b.y, z + b.z}; }
  constexpr Triple operator*(float factor) const { return {x * factor, y * factor, z * factor}; }
  [[nodiscard]] constexpr float dot(Triple b) const { return x * b.x + y * b.y + z * b.z; }
};

struct TripleMap {
  Triple rows[3] = {};

  constexpr Triple operator()(Triple v) const { return {rows[0].dot(v), rows[1].dot(v), rows[2].dot(v)}; }
};

constexpr float larger(float a, float b) {
  return a > b ? a : b;
}

// A table of light is indexed by a float's leading bits, so its steps are 0.2% or less from 2^-22 to 2^7.
inline constexpr int kLightStepShift = 14;
inline constexpr int kFirstLightStep = (127 - 22) << (23 - kLightStepShift);
inline constexpr int kLightSteps = 29 << (23 - kLightStepShift);
inline constexpr int kSignalSteps = 4096;

/// `light` must not have its sign set.
constexpr unsigned step_of_light(float light) {
  constexpr int kBias = (1 << (kLightStepShift - 1)) - (kFirstLightStep << kLightStepShift);
  constexpr int kLast = (kLightSteps - 1) << kLightStepShift;
  const int biased = __builtin_bit_cast(int, light) + kBias;
  const int capped = biased < kLast ? biased : kLast;
  return static_cast<unsigned>(capped > 0 ? capped : 0) >> kLightStepShift;
}

constexpr float light_at_step(int step) {
  return __builtin_bit_cast(float, (kFirstLightStep + step) << kLightStepShift);
}

/// Where each table starts in `ColorJob::tables`.
enum LightTable : int {
  kLightOfSignal = 0,
  kShownLuminance = kSignalSteps + 1,  ///< It is the luminance itself, but for HLG's OOTF.
  kReciprocal = kShownLuminance + kLightSteps,
  kToneGain = kReciprocal + kLightSteps,  ///< By the largest component, which keeps hue and saturation.
  kSignalOfLight = kToneGain + kLightSteps,
  kLightTablesEnd = kSignalOfLight + kLightSteps,
};

constexpr float look_up(const float* tables, LightTable table, float light) {
  return tables[static_cast<int>(table + step_of_light(light))];
}

/// How chroma is interpolated along one axis. The pixels 2i and 2i + 1 each weigh three samples, in quarters.
struct ChromaTaps {
  int shift = 0;
  int samples = 0;
  int weights[2][3] = {};

  /// The first of the three samples that the pair `i` weighs. Outside the frame, its edge is repeated.
  [[nodiscard]] constexpr int first(int i) const { return (2 * i >> shift) - shift; }
};

/// The arithmetic of one pixel, in the order of its steps.
struct PixelMap {
  Triple zero{};  ///< The codes of black. The last two are in sixteenths, as they are interpolated.
  TripleMap to_signal{};
  bool is_linear = false;
  TripleMap to_gamut{};
  Triple luminance{};
  float alpha_unit = 0;
  bool is_premultiplied = false;
  Triple background{};  ///< As light if that is mapped, and otherwise as a signal.
  TripleMap to_codes{};
  Triple code_zero{};

  [[nodiscard]] constexpr Triple signal(Triple codes) const { return to_signal(codes + zero * -1); }

  /// In the stream's primaries.
  [[nodiscard]] constexpr Triple light(Triple signal, const float* tables) const {
    const auto decoded = [&](float value) {
      // NOLINTNEXTLINE(bugprone-incorrect-roundings): what is negative is clamped.
      const int step = static_cast<int>(value * kSignalSteps + 0.5F);
      const int capped = step < kSignalSteps ? step : kSignalSteps;
      return tables[kLightOfSignal + (capped > 0 ? capped : 0)];
    };
    return to_gamut(is_linear ? signal : Triple{decoded(signal.x), decoded(signal.y), decoded(signal.z)});
  }

  /// A colour outside the gamut loses its negative components (BT.2407, section 2), but keeps its luminance.
  [[nodiscard]] constexpr Triple in_gamut(Triple light, const float* tables) const {
    const Triple inside{larger(light.x, 0), larger(light.y, 0), larger(light.z, 0)};
    return inside * (look_up(tables, kShownLuminance, larger(luminance.dot(light), 0)) *
                     look_up(tables, kReciprocal, luminance.dot(inside)));
  }

  static constexpr Triple tone_mapped(Triple light, const float* tables) {
    return light * look_up(tables, kToneGain, larger(larger(light.x, light.y), light.z));
  }

  [[nodiscard]] constexpr Triple over_background(Triple color, float alpha) const {
    const float opacity = alpha * alpha_unit;
    return color * (is_premultiplied ? 1 : opacity) + background * larger(1 - opacity, 0);
  }

  static constexpr Triple encoded(Triple light, const float* tables) {
    return {look_up(tables, kSignalOfLight, light.x), look_up(tables, kSignalOfLight, light.y),
            look_up(tables, kSignalOfLight, light.z)};
  }

  /// What a plane holds for a signal: a level if the mapping is the last step, and otherwise 16 bits.
  [[nodiscard]] constexpr int code(int plane, Triple rgb) const {
    const float base = plane == 0 ? code_zero.x : plane == 1 ? code_zero.y : code_zero.z;
    const int code = static_cast<int>(to_codes.rows[plane].dot(rgb) + (base + 0.5F));
    return code < 0 ? 0 : code < 0xffff ? code : 0xffff;
  }
};

struct ColorJob {
  struct Target {
    std::uint8_t* data = nullptr;
    std::ptrdiff_t pitch = 0;
  };

  int columns = 0;  ///< Of the upright frame; 0 if there is nothing to map.
  int rows = 0;
  ComponentView components[4] = {};  ///< The last is alpha, if it has an origin.
  SampleCoding coding{};
  bool transposes = false;
  ChromaTaps across{};
  ChromaTaps down{};
  const float* tables = nullptr;  ///< Null if the light stays as it is.
  PixelMap map{};

  /// Y, Cb and Cr, of an even size. Past the frame's last column and row, its luma is repeated.
  Target to[3] = {};
  bool subsamples = false;  ///< Chroma is the mean of each 2x2 pixels, as always if light is mapped.
  bool is_last = false;     ///< The planes are an 8-bit stream's picture. Otherwise they have 16 bits.
  bool dithers = false;

  [[nodiscard]] constexpr bool has_alpha() const { return components[3].origin != nullptr; }
};

namespace cpu {

void map_colors(const ColorJob& job);

}  // namespace cpu
}  // namespace vpipe
