#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "h264/bit_writer.hpp"
#include "picture_plan.hpp"
#include "vpipe/frame.hpp"

namespace vpipe::h264 {

/// Everything in a stream but the slice data.
class Headers {
 public:
  Headers(const VideoFormat& format, const CodingTools& tools);

  /// The Annex B bytes ahead of a picture's slice header: for an IDR picture the SPS and PPS, then the
  /// slice's start code and NAL header.
  [[nodiscard]] std::span<const std::uint8_t> prefix(const PicturePlan& plan) const;

  /// Up to slice_qp_delta, which the GPU adds.
  [[nodiscard]] BitWriter slice_header(const PicturePlan& plan) const;

 private:
  CodingTools tools_;
  std::vector<std::uint8_t> idr_prefix_;
  std::vector<std::uint8_t> reference_prefix_;
  std::vector<std::uint8_t> disposable_prefix_;
};

/// Appends `rbsp` with emulation-prevention bytes (7.4.1).
void append_escaped(std::span<const std::uint8_t> rbsp, std::vector<std::uint8_t>& out);

/// 7.4.2.10: how many words of three bytes must follow a slice for its `bins` to be few enough for its size.
int cabac_zero_words(std::int64_t bins, std::int64_t nal_bytes, int macroblocks);

}  // namespace vpipe::h264
