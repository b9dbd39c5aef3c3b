#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "conversion_job.hpp"
#include "vpipe/frame.hpp"

namespace vpipe {

/// How frames of one format become a stream's pictures: the gains and filters of their `ConversionJob`s.
class Conversion {
 public:
  Conversion(const FrameFormat& from, const VideoFormat& to);

  [[nodiscard]] const FrameFormat& from() const { return from_; }
  [[nodiscard]] const PlaneConversion& plane(int index) const { return planes_[index]; }

  /// Every filter's records. Empty if no plane is filtered.
  [[nodiscard]] std::span<const std::int16_t> records() const { return records_; }

  /// The job for a frame at `planes`. `records` is a copy of ours, wherever the job will run.
  [[nodiscard]] ConversionJob job(const Picture& planes, const std::int16_t* records) const;

 private:
  void plan_filters(int index, const VideoFormat& to);

  FrameFormat from_;
  std::array<PlaneConversion, 3> planes_{};
  std::array<std::size_t, 3> vertical_at_{};  ///< In `records_`.
  std::array<std::size_t, 3> horizontal_at_{};
  std::vector<std::int16_t> records_;
};

}  // namespace vpipe
