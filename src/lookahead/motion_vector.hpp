#pragma once

#include <cstdint>

namespace vpipe {

/// A vector in quarter samples, with the index of its reference. Values past every level's range stand for a
/// list that is not used, and for a neighbour outside the picture.
struct MotionVector {
  /// The low half holds x above two bits of flags, and the high half holds y.
  std::uint32_t halves;

  static constexpr std::uint32_t kReference = 1;
  /// Marks a direct prediction that is yet to be applied. Its vector is 0 in the quadrants that are still.
  static constexpr std::uint32_t kUnlessStill = 2;
  static constexpr std::uint32_t kFlags = 3;

  static constexpr MotionVector of(int x, int y, int reference = 0) {
    return {((4 * x + reference) & 0xffffU) | static_cast<std::uint32_t>(y) << 16};
  }
  static constexpr MotionVector none() { return {0x80000000}; }
  static constexpr MotionVector outside() { return {0x80000004}; }
  /// Stands for a vector that is not known yet.
  static constexpr MotionVector pending() { return {0x80000008}; }

  [[nodiscard]] constexpr int x() const { return static_cast<std::int16_t>(halves) >> 2; }
  [[nodiscard]] constexpr int y() const { return static_cast<int>(halves) >> 16; }
  /// A vector that is not used has reference 0.
  [[nodiscard]] constexpr int reference() const { return static_cast<int>(halves & kReference); }
  [[nodiscard]] constexpr bool used() const {
    return static_cast<int>(halves) > static_cast<int>(pending().halves);
  }
  [[nodiscard]] constexpr bool uses(int index) const { return used() && reference() == index; }
  constexpr bool operator==(MotionVector other) const { return halves == other.halves; }
  constexpr bool operator!=(MotionVector other) const { return halves != other.halves; }
};

}  // namespace vpipe
