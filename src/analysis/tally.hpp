#pragma once

// What defines the reductions, for the kernels and their CPU twin alike. Floating-point sums depend on their
// order, so that is fixed. A row has 32 partial tallies, each of every 32nd sample, which are then merged in
// pairs, in pairs of pairs and so on. The rows' tallies are merged in the same way.
// No product here is both rounded and added to, so it does not matter which ones a compiler fuses.

#include <cstdint>
#include <limits>

#include "src/analysis/planes.hpp"
#include "src/image/gather_job.hpp"

namespace vpipe {

inline constexpr int kPartialTallies = 32;

struct Tally {
  double sum;
  double squares;
  double error;
  float low;
  float high;

  static constexpr Tally none() {
    return {0, 0, 0, std::numeric_limits<float>::infinity(), -std::numeric_limits<float>::infinity()};
  }

  static constexpr Tally of(float sample, float reference) {
    const double value = sample;
    const double difference = sample - reference;
    return {value, value * value, difference * difference, sample, sample};
  }

  /// Takes the sums of 8-bit samples, which are exact in any order.
  static constexpr Tally of(int sum, int squares, int error, int low, int high) {
    return {1.0 * sum, 1.0 * squares, 1.0 * error, static_cast<float>(low), static_cast<float>(high)};
  }

  constexpr void add(const Tally& other) {
    sum += other.sum;
    squares += other.squares;
    error += other.error;
    if (other.low < low) low = other.low;
    if (other.high > high) high = other.high;
  }
};
static_assert(sizeof(Tally) == 32);

/// Reads a floating-point sample. `as_float` gives the `float` that has these bits.
template <class AsFloat>
constexpr float value_at(const SamplePlane& plane, int x, int y, AsFloat as_float) {
  const void* row = row_of(plane, y);
  if (plane.samples == SampleType::float32) return static_cast<const float*>(row)[x];
  const int bits = static_cast<const std::uint16_t*>(row)[x];
  if (plane.samples == SampleType::bfloat16 || (bits & 0x7c00) != 0)
    return as_float(widened(bits, plane.samples));
  return static_cast<float>(bits & 0x3ff) * (bits < 0x8000 ? 0x1p-24F : -0x1p-24F);
}

/// Partial tally number `partial` of row `y`.
template <class AsFloat>
constexpr Tally tally_floats(const ReduceJob& job, int y, int partial, AsFloat as_float) {
  Tally tally = Tally::none();
  for (int x = partial; x < job.plane.width; x += kPartialTallies) {
    const float reference = job.reference.data != nullptr ? value_at(job.reference, x, y, as_float) : 0;
    tally.add(Tally::of(value_at(job.plane, x, y, as_float), reference));
  }
  return tally;
}

/// 10 log10(`ratio`). It is found a bit at a time, because the libraries of host and device round
/// differently.
constexpr double decibels(double ratio) {
  constexpr double kMost = 100;
  constexpr double kPerDoubling = 3.0102999566398119521;
  if (ratio >= 1e10) return kMost;
  if (ratio == 0) return -std::numeric_limits<double>::infinity();
  if (!(ratio > 0)) return ratio;
  double doublings = 0;
  for (; ratio < 1; ratio *= 2) --doublings;
  for (; ratio >= 2; ratio /= 2) ++doublings;
  double bit = 1;
  for (int i = 0; i < 40; ++i) {
    bit /= 2;
    ratio *= ratio;
    if (ratio < 2) continue;
    ratio /= 2;
    doublings += bit;
  }
  return kPerDoubling * doublings;
}

constexpr PlaneSums sums_of(const Tally& tally, const ReduceJob& job) {
  // Processors differ in the bits that they give a NaN.
  const auto plain = [](double value) {
    return value <= std::numeric_limits<double>::infinity() ? value
                                                            : std::numeric_limits<double>::quiet_NaN();
  };
  PlaneSums sums{plain(tally.sum), plain(tally.squares), tally.low, tally.high};
  if (job.reference.data == nullptr) return sums;
  const double peak = job.peak.value_or(job.plane.samples == SampleType::integer ? 255 : 1);
  sums.squared_error = plain(tally.error);
  sums.psnr = plain(decibels(peak * peak * job.plane.width * job.plane.height / tally.error));
  return sums;
}

}  // namespace vpipe
