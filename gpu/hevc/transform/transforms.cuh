#pragma once
// The transforms of one row or column (8.6.4.2), in a lane's registers. The even frequencies of a DCT are the
// DCT of half its size, which saves most of the products.

#include "gpu/hevc/common/tables.cuh"
#include "gpu/warp/warp.cuh"

namespace vpipe::gpu::hevc {

/// The sum of `Weight(i)` times `value(i)`. The weights become part of the instructions.
template <int kCount, class Weight, class Value>
VPIPE_DEVICE int weighted_sum(Weight /*weight*/, Value value) {
  int sum = 0;
  for_each_index<kCount>([&](auto i) { sum += Weight::template kOf<decltype(i)::value> * value(i); });
  return sum;
}

template <int kSize, int kFrequency>
struct DctRow {
  template <int kPosition>
  static constexpr int kOf = dct_weight(kSize, kFrequency, kPosition);
};

template <int kSize, int kPosition>
struct OddDctColumn {
  template <int kIndex>
  static constexpr int kOf = dct_weight(kSize, 2 * kIndex + 1, kPosition);
};

template <int kLine, bool kInverse>
struct DstLine {
  template <int kOther>
  static constexpr int kOf = kInverse ? dst_weight(kOther, kLine) : dst_weight(kLine, kOther);
};

template <int kSize>
VPIPE_DEVICE void forward_dct(int (&values)[kSize]) {
  if constexpr (kSize == 1) {
    values[0] *= 64;
  } else {
    constexpr int kHalf = kSize / 2;
    int even[kHalf];
    int odd[kHalf];
#pragma unroll
    for (int i = 0; i < kHalf; ++i) {
      even[i] = values[i] + values[kSize - 1 - i];
      odd[i] = values[i] - values[kSize - 1 - i];
    }
    forward_dct(even);
    for_each_index<kHalf>([&](auto k) {
      values[2 * k] = even[k];
      values[2 * k + 1] =
          weighted_sum<kHalf>(DctRow<kSize, 2 * decltype(k)::value + 1>{}, [&](int i) { return odd[i]; });
    });
  }
}

template <int kSize>
VPIPE_DEVICE void inverse_dct(int (&values)[kSize]) {
  if constexpr (kSize == 1) {
    values[0] *= 64;
  } else {
    constexpr int kHalf = kSize / 2;
    int even[kHalf];
    int odd[kHalf];
#pragma unroll
    for (int k = 0; k < kHalf; ++k) {
      even[k] = values[2 * k];
      odd[k] = values[2 * k + 1];
    }
    inverse_dct(even);
    for_each_index<kHalf>([&](auto i) {
      const int sum =
          weighted_sum<kHalf>(OddDctColumn<kSize, decltype(i)::value>{}, [&](int k) { return odd[k]; });
      values[i] = even[i] + sum;
      values[kSize - 1 - i] = even[i] - sum;
    });
  }
}

template <bool kInverse>
VPIPE_DEVICE void dst(int (&values)[4]) {
  const int own[4] = {values[0], values[1], values[2], values[3]};
  for_each_index<4>([&](auto k) {
    values[k] = weighted_sum<4>(DstLine<decltype(k)::value, kInverse>{}, [&](int i) { return own[i]; });
  });
}

}  // namespace vpipe::gpu::hevc
