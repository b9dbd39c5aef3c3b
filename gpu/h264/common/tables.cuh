#pragma once

// The standard's tables for scanning and scaling.

#include <cstdint>

#include "gpu/platform/simt.cuh"
#include "gpu/warp/samples.cuh"
#include "gpu/warp/transform.cuh"
#include "vpipe/settings.hpp"

namespace vpipe::gpu::h264 {

/// Table 8-13: the raster index of scan position i, and the reverse.
constexpr int zigzag(int i) {
  return static_cast<int>(0xfeb7adc963258410 >> 4 * i & 15);
}
constexpr int scan_position(int raster) {
  return static_cast<int>(0xfea9db83c7426510 >> 4 * raster & 15);
}

/// 8.5.9, by QP modulo 6 and `scale_class`, and the multipliers that invert it.
VPIPE_UNIFORM_TABLE std::uint8_t kLevelScale[6][3] = {{10, 13, 16}, {11, 14, 18}, {13, 16, 20},
                                                      {14, 18, 23}, {16, 20, 25}, {18, 23, 29}};
VPIPE_UNIFORM_TABLE std::uint16_t kQuantScale[6][3] = {{13107, 8066, 5243}, {11916, 7490, 4660},
                                                       {10082, 6554, 4194}, {9362, 5825, 3647},
                                                       {8192, 5243, 3355},  {7282, 4559, 2893}};

/// Which of three norms an 8x8 basis function has.
constexpr int scale_class_8x8(int frequency) {
  return frequency % 2 != 0 ? 1 : frequency % 4;
}

/// For the 8x8 transform: 8.5.9 by QP modulo 6 and both `scale_class_8x8`, and the multipliers that invert
/// it.
struct Scales8x8 {
  std::uint16_t level[6][3][3];
  std::uint16_t quant[6][3][3];
};

constexpr Scales8x8 all_scales_8x8() {
  constexpr int kNormAdjust[6][6] = {{20, 18, 32, 19, 25, 24}, {22, 19, 35, 21, 28, 26},
                                     {26, 23, 42, 24, 33, 31}, {28, 25, 45, 26, 35, 33},
                                     {32, 28, 51, 30, 40, 38}, {36, 32, 58, 34, 46, 43}};
  constexpr std::int64_t kSquaredNorms[3] = {512, 578, 320};
  Scales8x8 scales{};
  for (int i = 0; i < 6 * 9; ++i) {
    const int a = i / 3 % 3;
    const int b = i % 3;
    const int v = kNormAdjust[i / 9][a == b ? a : 2 + a + b];
    scales.level[i / 9][a][b] = v;
    scales.quant[i / 9][a][b] = ((std::int64_t{1} << 34) / (kSquaredNorms[a] * kSquaredNorms[b] * v) + 1) / 2;
  }
  return scales;
}

VPIPE_TABLE Scales8x8 kScales8x8 = all_scales_8x8();

/// Table 8-14 reversed: a byte for the scan position of each coefficient in a row, and in a column.
struct Scan8x8 {
  std::uint64_t rows[8];
  std::uint64_t columns[8];
};

constexpr Scan8x8 zigzag_8x8() {
  Scan8x8 scan{};
  std::uint64_t position = 0;
  for (int diagonal = 0; diagonal < 15; ++diagonal) {
    for (int step = 0; step <= diagonal; ++step) {
      const int x = diagonal % 2 == 0 ? step : diagonal - step;
      const int y = diagonal - x;
      if (x > 7 || y > 7) continue;
      scan.rows[y] |= position << 8 * x;
      scan.columns[x] |= position++ << 8 * y;
    }
  }
  return scan;
}

VPIPE_TABLE Scan8x8 kScan8x8 = zigzag_8x8();

/// Table 8-15, from a QP of 30.
VPIPE_UNIFORM_TABLE std::uint8_t kChromaQp[22] = {29, 30, 31, 32, 32, 33, 34, 34, 35, 35, 36,
                                                  36, 37, 37, 37, 38, 38, 38, 39, 39, 39, 39};

VPIPE_DEVICE int chroma_qp(int luma_qp, int offset) {
  const int qp = clamp(luma_qp + offset, 0, kMaxQp);
  return qp < 30 ? qp : kChromaQp[qp - 30];
}

}  // namespace vpipe::gpu::h264
