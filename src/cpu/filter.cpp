#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "src/cpu/stages.hpp"

namespace vpipe::cpu {
namespace {

constexpr int kRun = 64;

/// Denoises the run of samples that starts at (x0, y). Runs have a fixed length so that the compiler can
/// vectorise the loops.
template <class T>
void denoise_run(const Visible& from, int x0, int y, int threshold, std::span<T> to) {
  constexpr int kSide = 2 * kDenoiseRadius + 1;
  std::array<std::array<std::int16_t, kRun + kSide - 1>, kSide> window{};
  for (int j = 0; j < kSide; ++j) {
    const auto* row = reinterpret_cast<const T*>(from.row(y + j - kDenoiseRadius));
    for (int i = 0; i < kRun + kSide - 1; ++i)
      window[j][i] = row[std::clamp(x0 + i - kDenoiseRadius, 0, from.width - 1)];
  }
  std::array<int, kRun> sum{};
  std::array<int, kRun> weights{};
  for (const auto& row : window) {
    for (int i = 0; i < kSide; ++i) {
      for (int x = 0; x < kRun; ++x) {
        const int weight =
            std::max(threshold - std::abs(row[x + i] - window[kDenoiseRadius][x + kDenoiseRadius]), 0);
        sum[x] += weight * row[x + i];
        weights[x] += weight;
      }
    }
  }
  const int count = std::min<int>(kRun, static_cast<int>(to.size()));
  for (int x = 0; x < count; ++x) to[x] = static_cast<T>((sum[x] + weights[x] / 2) / weights[x]);
}

template <class T>
void filter_samples(const Visible& from, int y, int strength, int extra_bits, std::span<T> row) {
  if (strength == 0) {
    std::memcpy(row.data(), from.row(y), sizeof(T) * from.width);
    std::fill(row.begin() + from.width, row.end(), row[from.width - 1]);
    return;
  }
  for (int x = 0; x < std::ssize(row); x += kRun)
    denoise_run(from, x, y, denoise_threshold(strength) << extra_bits, row.subspan(x));
}

template <class T>
void filter_planes(const Picture& from, const AnyYuv& to, const Geometry& size, int strength) {
  for (int i = 0; i < 3; ++i) {
    const int shift = i == 0 ? 0 : kChromaShift;
    const Visible input{from[i], size.width >> shift, size.height >> shift};
    const BasicImage<T> plane = to.as<T>().plane(i);
    for (int y = 0; y < plane.height; ++y)
      filter_samples(input, y, strength, to.extra_bits(), std::span(plane.at(0, y), plane.width));
  }
}

void halve(const Image& from, const Image& to) {
  for (int y = 0; y < to.height; ++y) {
    const Sample* upper = from.at(0, 2 * y);
    const Sample* lower = from.at(0, 2 * y + 1);
    for (Sample& sample : std::span(to.at(0, y), to.width)) {
      sample = static_cast<Sample>((upper[0] + upper[1] + lower[0] + lower[1] + 2) / 4);
      upper += 2;
      lower += 2;
    }
  }
}

}  // namespace

void filter_row(const Visible& from, int y, int strength, std::span<Sample> row) {
  filter_samples(from, y, strength, 0, row);
}

void filter(const Picture& from, const AnyYuv& to, const Geometry& size, int strength) {
  (to.is_deep() ? filter_planes<DeepSample> : filter_planes<Sample>)(from, to, size, strength);
}

void narrow(const AnyYuv& from, const Yuv& to) {
  const std::span samples(from.as<DeepSample>().luma.data, std::size_t{3} * from.width * from.height / 2);
  std::ranges::transform(samples, to.luma.data,
                         [extra_bits = from.extra_bits()](int sample) { return sample >> extra_bits; });
}

void build_pyramid(const Image& luma, const Pyramid& pyramid) {
  halve(luma, pyramid.half);
  halve(pyramid.half, pyramid.quarter);
}

}  // namespace vpipe::cpu
