#pragma once

// Host and device code share these.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "src/image/geometry.hpp"
#include "vpipe/stage_jobs.hpp"

namespace vpipe {

constexpr int sample_bytes(SampleType samples) {
  return samples == SampleType::integer ? 1 : samples == SampleType::float32 ? 4 : 2;
}

template <class Void>
constexpr std::size_t row_bytes(const BasicSamplePlane<Void>& plane) {
  return static_cast<std::size_t>(plane.width) * sample_bytes(plane.samples);
}

template <class Void>
constexpr auto* row_of(const BasicSamplePlane<Void>& plane, int y) {
  using Byte = std::conditional_t<std::is_const_v<Void>, const std::uint8_t, std::uint8_t>;
  return static_cast<Byte*>(plane.data) + y * plane.pitch;
}

/// The row that lies first in memory.
template <class Void>
constexpr auto* lowest_row(const BasicSamplePlane<Void>& plane) {
  return row_of(plane, plane.pitch < 0 ? plane.height - 1 : 0);
}

/// One plane of a job's stack, as a job of its own.
constexpr ReduceJob layer_of(ReduceJob job, int index) {
  job.plane.data = row_of(job.plane, 0) + index * job.stride;
  if (job.reference.data != nullptr)
    job.reference.data = row_of(job.reference, 0) + index * job.reference_stride;
  job.sums = {job.sums.data + index, 1, job.sums.memory};
  job.count = 1;
  return job;
}

constexpr int blocks_of(const SamplePlane& plane, int block_size) {
  return static_cast<int>(block_count(plane.width, plane.height, block_size));
}

/// Where a block's search is centred.
constexpr BlockVector predictor_of(const MotionJob& job, int block) {
  if (job.predictors.size == 0) return {};
  const auto shortened = [](int value) {
    return static_cast<std::int16_t>(value < -kMaxPredictor  ? -kMaxPredictor
                                     : value > kMaxPredictor ? kMaxPredictor
                                                             : value);
  };
  return {shortened(job.predictors.data[block].x), shortened(job.predictors.data[block].y)};
}

}  // namespace vpipe
