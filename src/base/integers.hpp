#pragma once

// Unlike the standard functions, these take their arguments by value, because device code cannot take the
// address of a host constant.

namespace vpipe {

constexpr int minimum(int a, int b) {
  return a < b ? a : b;
}
constexpr int maximum(int a, int b) {
  return a > b ? a : b;
}
constexpr int clamp(int value, int low, int high) {
  return minimum(maximum(value, low), high);
}
constexpr int absolute(int value) {
  return value < 0 ? -value : value;
}

}  // namespace vpipe
