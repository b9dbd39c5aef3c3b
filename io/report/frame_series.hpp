#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "vpipe/io/run_stats.hpp"

namespace vpipe::io {

/// Collects what a report's charts show of each frame. Whenever there would be more than `kMostBuckets`
/// buckets, neighbours merge.
class FrameSeries {
 public:
  static constexpr std::int64_t kMostBuckets = 1024;

  struct Bucket {
    std::int64_t frames = 0;
    std::int64_t bytes = 0;
    std::int64_t duration = 0;  ///< In the unit of `kPtsPerSecond`.
    GpuClocks gpu{};            ///< The sums of the frames' intervals.
    Mean qp{};
    Mean psnr_y{};
    Mean latency_us{};
    double longest_latency_us = 0;

    void merge(const Bucket& other);
  };

  /// Adds the packet at `place` on the charts' axis. Places may come in any order.
  void add(std::int64_t place, const Packet& packet);

  /// Returns how many places a bucket has.
  [[nodiscard]] std::int64_t width() const { return width_; }
  [[nodiscard]] const std::vector<Bucket>& buckets() const { return buckets_; }

  /// Returns a JSON object with `width`, and an array for each figure, in which one that was not measured is
  /// null.
  [[nodiscard]] std::string json() const;

 private:
  void halve();

  std::int64_t width_ = 1;
  std::vector<Bucket> buckets_;
};

}  // namespace vpipe::io
