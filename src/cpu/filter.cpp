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
void denoise_run(const Visible& from, int x0, int y, int threshold, std::span<Sample> to) {
  constexpr int kSide = 2 * kDenoiseRadius + 1;
  std::array<std::array<std::int16_t, kRun + kSide - 1>, kSide> window{};
  for (int j = 0; j < kSide; ++j) {
    const Sample* row = from.row(y + j - kDenoiseRadius);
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
  for (int x = 0; x < count; ++x) to[x] = static_cast<Sample>((sum[x] + weights[x] / 2) / weights[x]);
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
  if (strength == 0) {
    std::memcpy(row.data(), from.row(y), from.width);
    std::fill(row.begin() + from.width, row.end(), row[from.width - 1]);
    return;
  }
  for (int x = 0; x < std::ssize(row); x += kRun)
    denoise_run(from, x, y, denoise_threshold(strength), row.subspan(x));
}

void filter(const Picture& from, const Yuv& to, const Geometry& size, int strength) {
  for (int i = 0; i < 3; ++i) {
    const int shift = i == 0 ? 0 : kChromaShift;
    const Visible input{from[i], size.width >> shift, size.height >> shift};
    const Image plane = to.plane(i);
    for (int y = 0; y < plane.height; ++y)
      filter_row(input, y, strength, std::span(plane.at(0, y), plane.width));
  }
}

void build_pyramid(const Image& luma, const Pyramid& pyramid) {
  halve(luma, pyramid.half);
  halve(pyramid.half, pyramid.quarter);
}

}  // namespace vpipe::cpu
