#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "h264/bit_writer.hpp"
#include "picture_order.hpp"
#include "vpipe/frame.hpp"

namespace vpipe::h264 {

/// Everything in a Constrained Baseline stream but the slice data.
class Headers {
 public:
  Headers(const VideoFormat& format, int initial_qp);

  /// The Annex B bytes ahead of a picture's slice header: for an IDR picture the SPS and PPS, then the
  /// slice's start code and NAL header.
  [[nodiscard]] std::span<const std::uint8_t> prefix(const PicturePlan& plan) const;

  [[nodiscard]] BitWriter slice_header(const PicturePlan& plan) const;

 private:
  int initial_qp_;
  std::vector<std::uint8_t> idr_prefix_;
  std::vector<std::uint8_t> p_prefix_;
};

/// Appends `rbsp` with emulation-prevention bytes (7.4.1).
void append_escaped(std::span<const std::uint8_t> rbsp, std::vector<std::uint8_t>& out);

}  // namespace vpipe::h264
