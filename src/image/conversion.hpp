#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "src/image/color_mapping.hpp"
#include "src/image/conversion_job.hpp"
#include "src/image/framing.hpp"
#include "vpipe/frame.hpp"

namespace vpipe {

/// Whether frames of `from` are pictures of the stream as they stand.
bool needs_no_conversion(const FrameFormat& from, const VideoFormat& to);

/// How frames of one format become a stream's pictures: their colours are mapped if need be, and then each
/// plane is mixed and filtered.
class Conversion {
 public:
  /// Where a conversion's jobs will run: copies of its records and tables, and `scratch_bytes` to write to.
  struct Workspace {
    const std::int16_t* records;
    const float* tables;
    std::uint8_t* scratch;
  };

  /// In this order. Either may have no work.
  struct Jobs {
    ColorJob colors;
    ConversionJob planes;
  };

  Conversion(const FrameFormat& from, const VideoFormat& to);

  [[nodiscard]] const FrameFormat& from() const { return from_; }

  /// Every filter's records. Empty if no plane is filtered.
  [[nodiscard]] std::span<const std::int16_t> records() const { return records_; }
  [[nodiscard]] std::span<const float> tables() const;
  [[nodiscard]] std::size_t scratch_bytes() const;

  [[nodiscard]] Jobs jobs(const Planes& from, const Workspace& workspace, const MutablePicture& to) const;

 private:
  void plan_filters(int index, const VideoFormat& to);

  FrameFormat from_;
  std::optional<ColorMapping> mapping_;
  FrameFormat mapped_;  ///< What the planes are made from: the mapping's result, or else the frame.
  Framing framing_;
  std::array<PlaneConversion, 3> planes_{};
  std::array<std::size_t, 3> vertical_at_{};  ///< In `records_`.
  std::array<std::size_t, 3> horizontal_at_{};
  std::vector<std::int16_t> records_;
};

}  // namespace vpipe
