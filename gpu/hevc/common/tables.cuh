#pragma once
// The standard's tables.

#include "gpu/hevc/common/contexts.hpp"
#include "gpu/platform/simt.cuh"

namespace vpipe::gpu::hevc {

// clang-format off

/// Tables 9-5 to 9-31: initValue by initType, in the order of `Context`. 154 stands in for those not in use.
VPIPE_TABLE std::uint8_t kInitValues[3][kContextCount] = {
    {153, 200, 139, 141, 157, 154, 154, 154, 154, 154, 184, 154, 184, 63, 154, 154, 154,
     154, 154, 154, 154, 154, 154, 154, 154, 154, 154, 154,
     153, 138, 138, 111, 141, 94, 138, 182, 154,
     110, 110, 124, 125, 140, 153, 125, 127, 140, 109, 111, 143, 127, 111, 79, 108, 123, 63,
     110, 110, 124, 125, 140, 153, 125, 127, 140, 109, 111, 143, 127, 111, 79, 108, 123, 63,
     91, 171, 134, 141,
     111, 111, 125, 110, 110, 94, 124, 108, 124, 107, 125, 141, 179, 153, 125, 107, 125, 141, 179, 153, 125,
     107, 125, 141, 179, 153, 125, 140, 139, 182, 182, 152, 136, 152, 136, 153, 136, 139, 111, 136, 139, 111,
     140, 92, 137, 138, 140, 152, 138, 139, 153, 74, 149, 92, 139, 107, 122, 152,
     140, 179, 166, 182, 140, 227, 122, 197,
     138, 153, 136, 167, 152, 152},
    {153, 185, 107, 139, 126, 154, 197, 185, 201, 149, 154, 139, 154, 152, 79, 110, 122,
     95, 79, 63, 31, 31, 153, 168, 140, 198, 154, 154,
     124, 138, 94, 153, 111, 149, 107, 167, 154,
     125, 110, 94, 110, 95, 79, 125, 111, 110, 78, 110, 111, 111, 95, 94, 108, 123, 108,
     125, 110, 94, 110, 95, 79, 125, 111, 110, 78, 110, 111, 111, 95, 94, 108, 123, 108,
     121, 140, 61, 154,
     155, 154, 139, 153, 139, 123, 123, 63, 153, 166, 183, 140, 136, 153, 154, 166, 183, 140, 136, 153, 154,
     166, 183, 140, 136, 153, 154, 170, 153, 123, 123, 107, 121, 107, 121, 167, 151, 183, 140, 151, 183, 140,
     154, 196, 196, 167, 154, 152, 167, 182, 182, 134, 149, 136, 153, 121, 136, 137,
     169, 194, 166, 167, 154, 167, 137, 182,
     107, 167, 91, 122, 107, 167},
    {153, 160, 107, 139, 126, 154, 197, 185, 201, 134, 154, 139, 183, 152, 79, 154, 137,
     95, 79, 63, 31, 31, 153, 168, 169, 198, 154, 154,
     224, 167, 122, 153, 111, 149, 92, 167, 154,
     125, 110, 124, 110, 95, 94, 125, 111, 111, 79, 125, 126, 111, 111, 79, 108, 123, 93,
     125, 110, 124, 110, 95, 94, 125, 111, 111, 79, 125, 126, 111, 111, 79, 108, 123, 93,
     121, 140, 61, 154,
     170, 154, 139, 153, 139, 123, 123, 63, 124, 166, 183, 140, 136, 153, 154, 166, 183, 140, 136, 153, 154,
     166, 183, 140, 136, 153, 154, 170, 153, 138, 138, 122, 121, 122, 121, 167, 151, 183, 140, 151, 183, 140,
     154, 196, 167, 167, 154, 152, 167, 182, 182, 134, 149, 136, 153, 121, 136, 122,
     169, 208, 166, 167, 154, 152, 167, 182,
     107, 167, 91, 107, 107, 167},
};

/// Table 8-4: intraPredAngle, by how far a mode lies from the horizontal or the vertical one.
VPIPE_TABLE std::int16_t kIntraAngles[9] = {0, 2, 5, 9, 13, 17, 21, 26, 32};
/// Table 8-5: the magnitude of invAngle, by the same.
VPIPE_TABLE std::int16_t kInverseAngles[9] = {0, 4096, 1638, 910, 630, 482, 390, 315, 256};

/// Table 8-12: tC' by Q.
VPIPE_TABLE std::uint8_t kClippingValues[54] = {
    0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1,
    2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 5, 5, 6, 6, 7, 8, 9, 10, 11, 13, 14, 16, 18, 20, 22, 24};

/// Table 8-12: beta' by Q.
constexpr int beta_of(int q) {
  return q < 16 ? 0 : q < 29 ? q - 10 : 2 * q - 38;
}

/// Table 8-10: QpC by qPi.
constexpr int chroma_qp_of(int index) {
  return index < 30 ? index : index > 43 ? index - 6 : 29 + static_cast<int>(0x88776655443210 >> 4 * (index - 30) & 15);
}

/// 8.6.3: levelScale.
constexpr int level_scale(int remainder) {
  return static_cast<int>(0x484039332d28 >> 8 * remainder & 0xff);
}

/// 8.6.4.2: transMatrix, for a transform of `size` points.
constexpr int dct_weight(int size, int frequency, int position) {
  constexpr int kCosines[33] = {64, 90, 90, 90, 89, 88, 87, 85, 83, 82, 80, 78, 75, 73, 70, 67, 64,
                                61, 57, 54, 50, 46, 43, 38, 36, 31, 25, 22, 18, 13, 9,  4,  0};
  const int turn = 32 / size * frequency * (2 * position + 1) % 128;
  const int angle = turn > 64 ? 128 - turn : turn;
  return angle > 32 ? -kCosines[64 - angle] : kCosines[angle];
}

/// 8.6.4.2: transMatrix for intra luma blocks of 4x4.
constexpr int dst_weight(int frequency, int position) {
  constexpr int kSines[4][4] = {{29, 55, 74, 84}, {74, 74, 0, -74}, {84, -29, -74, 55}, {55, -84, 74, -29}};
  return kSines[frequency][position];
}

/// Tables 8-8 and 8-9: the interpolation filters by fraction, with a signed byte for each tap from the lowest.
constexpr std::uint64_t luma_taps(int quarters) {
  return quarters == 0 ? 0x0000000040000000 : quarters == 1 ? 0x0001fb113af604ff
       : quarters == 2 ? 0xff04f52828f504ff : 0xff04f63a11fb0100;
}
VPIPE_TABLE std::uint32_t kChromaTaps[8] = {
    0x00004000, 0xfe0a3afe, 0xfe1036fc, 0xfc1c2efa, 0xfc2424fc, 0xfa2e1cfc, 0xfc3610fe, 0xfe3a0afe};

// clang-format on

}  // namespace vpipe::gpu::hevc
