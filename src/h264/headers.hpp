#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "src/base/bit_writer.hpp"
#include "src/h264/tools.hpp"
#include "src/plan/dpb.hpp"
#include "src/plan/picture_plan.hpp"
#include "vpipe/directions.hpp"

namespace vpipe::h264 {

/// Writes everything in a stream but the slice data.
class Headers {
 public:
  Headers(const VideoFormat& format, const Tools& tools);

  /// The SPS and PPS in Annex B.
  [[nodiscard]] std::span<const std::uint8_t> parameter_sets() const { return parameter_sets_; }

  /// The Annex B bytes ahead of a picture's slices. A key frame has the SPS and PPS, and also a recovery
  /// point unless it is an IDR picture.
  [[nodiscard]] std::span<const std::uint8_t> prefix(const PicturePlan& plan) const;

  /// The elements between first_mb_in_slice and slice_qp_delta. The GPU adds the rest.
  [[nodiscard]] BitWriter slice_header(const PicturePlan& plan, const Numbering& numbering) const;

 private:
  Tools tools_;
  std::vector<std::uint8_t> parameter_sets_;
  std::vector<std::uint8_t> recovery_point_;  ///< After the parameter sets.
};

/// The header byte of the picture's slices.
std::uint8_t nal_unit_header(const PicturePlan& plan);

/// Appends one NAL unit with all of `messages`, if there are any. It belongs just before a picture's slices.
void append_sei(std::span<const Sei> messages, std::vector<std::uint8_t>& out);

/// The offset of the first slice's start code in an Annex B packet.
std::size_t first_slice_at(std::span<const std::uint8_t> packet);

}  // namespace vpipe::h264
