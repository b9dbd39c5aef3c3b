#pragma once

// What defines gathering, for its kernel and its CPU twin alike: samples of any type, at any steps, become
// planes of 8 bits. The conversion goes on from those, so a float frame and its 8-bit rounding give the same
// picture. Where 8 bits are too coarse, they become planes of 16: for HDR, linear light, samples of more
// bits, and any floats of a deep stream.

#include <cstdint>

#include "src/image/conversion_job.hpp"
#include "vpipe/frame.hpp"

namespace vpipe {

struct GatherJob {
  struct Component {
    ComponentView from{};
    std::uint8_t* to = nullptr;
    std::ptrdiff_t pitch = 0;
    int columns = 0;  ///< 0 if the format has no such component.
    int rows = 0;
    int black = 0;
  };

  Component components[4] = {};
  SampleType samples = SampleType::integer;
  float low = 0;
  float scale = 0;  ///< To halves of an 8-bit code.
  bool is_wide = false;
  float widening = 0;  ///< The 16-bit codes in an 8-bit one.

  [[nodiscard]] constexpr float halves(float value) const { return (value - low) * scale; }
};

/// The bits of the `float` with the value of a 16-bit one. IEEE's subnormal halves count as 0.
constexpr std::uint32_t widened(std::uint32_t bits, SampleType samples) {
  if (samples == SampleType::bfloat16) return bits << 16;
  const std::uint32_t exponent = bits & 0x7c00;
  const std::uint32_t rebias = exponent == 0x7c00 ? 224 : 112;
  return exponent == 0 ? 0 : (bits & 0x8000) << 16 | (((bits & 0x7fff) << 13) + (rebias << 23));
}

/// It rounds in integers, since a float's sum could be fused with the product on one machine and not another.
constexpr int code_of(float halves, int black) {
  return halves > 0 ? (static_cast<int>(halves < 510 ? halves : 510) + 1) >> 1 : halves <= 0 ? 0 : black;
}

constexpr int wide_code_of(float halves, int black, float widening) {
  const float wide = halves * widening;
  return halves > 0    ? (static_cast<int>(wide < 2 * 0xffff ? wide : 2 * 0xffff) + 1) >> 1
         : halves <= 0 ? 0
                       : black << 8;
}

/// Generated pictures overshoot a little as a rule, so a sixteenth of the range is let pass.
constexpr bool is_clipped(float halves) {
  return !(halves >= -32 && halves <= 510 + 32);
}

}  // namespace vpipe
