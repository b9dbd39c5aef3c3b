#pragma once

// The twin of gpu/lookahead/aligner.cuh: it lines a macroblock up with another picture, to quarter samples.

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "src/cpu/block_errors.hpp"

namespace vpipe::cpu {

class Aligner {
 public:
  struct Offset {
    int x;
    int y;
  };

  /// It looks within two and a half samples of (x, y) in `picture`.
  Aligner(const Patch<16>& source, const Visible& picture, int x, int y)
      : window_(picture, x - kMargin, y - kMargin) {
    std::array<Errors, 4> errors;
    Errors total{};
    for (int quadrant = 0; quadrant < 4; ++quadrant) {
      for (int i = 0; i < kPositions * kPositions; ++i) {
        errors[quadrant][i] = error(source, quadrant, {i % kPositions - kReach, i / kPositions - kReach});
        total[i] += errors[quadrant][i];
      }
    }
    whole_ = fit(total);
    for (int quadrant = 0; quadrant < 4; ++quadrant) {
      for (int i = 0; i < kPositions * kPositions; ++i) errors[quadrant][i] += total[i] >> 4;
      predict(quadrant, fit(errors[quadrant]));
    }
  }

  /// The vector of the whole macroblock from (x, y), in quarter samples.
  [[nodiscard]] Offset whole() const { return whole_; }
  /// A sample of the prediction, for which each quadrant has a vector of its own.
  [[nodiscard]] int prediction(int x, int y) const { return prediction_[y][x]; }

 private:
  static constexpr int kReach = 3;
  static constexpr int kPositions = 2 * kReach + 1;
  static constexpr int kMargin = kReach + 2;
  using Errors = std::array<int, kPositions * kPositions>;

  [[nodiscard]] int error(const Patch<16>& source, int quadrant, Offset offset) const {
    const int x0 = 8 * (quadrant % 2);
    const int y0 = 8 * (quadrant / 2);
    return squared_error<8>(
        [&](int x, int y) { return source.rows[y0 + y][x0 + x]; },
        [&](int x, int y) { return window_.rows[kMargin + offset.y + y0 + y][kMargin + offset.x + x0 + x]; });
  }

  template <class Cost>
  static Offset least(Cost cost) {
    Offset best{};
    for (int i = 0, lowest = INT_MAX; i < 25; ++i) {
      const Offset at{i % 5 - 2, i / 5 - 2};
      const int total = cost(at.x, at.y) + std::abs(at.x) + std::abs(at.y);
      if (total < lowest) best = at;
      lowest = std::min(lowest, total);
    }
    return best;
  }

  static Offset fit(const Errors& errors) {
    const auto error = [&](int x, int y) { return errors[(kReach + y) * kPositions + kReach + x]; };
    const Offset at = least(error);
    const auto e = [&](int x, int y) { return std::min(error(at.x + x, at.y + y), 1 << 22); };
    const Offset slope{8 * (e(1, 0) - e(-1, 0)), 8 * (e(0, 1) - e(0, -1))};
    const Offset bend{2 * (e(1, 0) + e(-1, 0) - 2 * e(0, 0)), 2 * (e(0, 1) + e(0, -1) - 2 * e(0, 0))};
    const int twist = e(1, 1) + e(-1, -1) - e(1, -1) - e(-1, 1);
    const Offset fraction = least([&](int x, int y) {
      return std::max(e(0, 0) + ((x * (slope.x + bend.x * x + twist * y) + y * (slope.y + bend.y * y)) >> 6),
                      0);
    });
    return {4 * at.x + fraction.x, 4 * at.y + fraction.y};
  }

  void predict(int quadrant, Offset offset) {
    static constexpr std::int16_t kLanczos[4][6] = {
        {0, 0, 64, 0, 0, 0}, {2, -9, 57, 17, -4, 1}, {2, -9, 39, 39, -9, 2}, {1, -4, 17, 57, -9, 2}};
    const int x0 = 8 * (quadrant % 2);
    const int y0 = 8 * (quadrant / 2);
    std::array<std::array<std::int16_t, 8>, 13> across{};
    for (int y = 0; y < 13; ++y) {
      const std::int16_t* row =
          &window_.rows[kMargin + y0 + (offset.y >> 2) - 2 + y][kMargin + x0 + (offset.x >> 2) - 2];
      for (int x = 0; x < 8; ++x) {
        for (int tap = 0; tap < 6; ++tap) across[y][x] += kLanczos[offset.x & 3][tap] * row[x + tap];
      }
    }
    for (int y = 0; y < 8; ++y) {
      for (int x = 0; x < 8; ++x) {
        int sum = 2048;
        for (int tap = 0; tap < 6; ++tap) sum += kLanczos[offset.y & 3][tap] * across[y + tap][x];
        prediction_[y0 + y][x0 + x] = std::clamp(sum >> 12, 0, kMaxSample);
      }
    }
  }

  Patch<16 + 2 * kMargin> window_;
  Offset whole_{};
  std::array<std::array<std::int16_t, 16>, 16> prediction_;
};

}  // namespace vpipe::cpu
