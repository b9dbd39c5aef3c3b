#pragma once

#include <cstdint>

namespace vpipe::gpu {

/// A vector in quarter samples, with the index of its reference. Values past every level's range stand for a
/// list that is not used, and for a neighbour outside the picture.
struct MotionVector {
  /// In the low half, x over two bits of flags; in the high half, y.
  std::uint32_t halves;

  static constexpr std::uint32_t kReference = 1;
  /// Only on a direct prediction, before it is applied: the vector is 0 in the quadrants that are still.
  static constexpr std::uint32_t kUnlessStill = 2;
  static constexpr std::uint32_t kFlags = 3;

  static constexpr MotionVector of(int x, int y, int reference = 0) {
    return {((4 * x + reference) & 0xffffU) | static_cast<std::uint32_t>(y) << 16};
  }
  static constexpr MotionVector none() { return {0x80000000}; }
  static constexpr MotionVector outside() { return {0x80000004}; }
  /// Neither of those, nor a vector: what is not known yet.
  static constexpr MotionVector pending() { return {0x80000008}; }

  [[nodiscard]] constexpr int x() const { return static_cast<std::int16_t>(halves) >> 2; }
  [[nodiscard]] constexpr int y() const { return static_cast<int>(halves) >> 16; }
  /// 0 if it is not used.
  [[nodiscard]] constexpr int reference() const { return static_cast<int>(halves & kReference); }
  [[nodiscard]] constexpr bool used() const {
    return static_cast<int>(halves) > static_cast<int>(pending().halves);
  }
  [[nodiscard]] constexpr bool uses(int index) const { return used() && reference() == index; }
  constexpr bool operator==(MotionVector other) const { return halves == other.halves; }
  constexpr bool operator!=(MotionVector other) const { return halves != other.halves; }
};

}  // namespace vpipe::gpu
