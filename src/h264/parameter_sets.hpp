#pragma once

#include "src/base/bit_writer.hpp"
#include "src/h264/tools.hpp"
#include "vpipe/frame.hpp"

namespace vpipe::h264 {

// The POC and frame_num each have the bits for twice the farthest distance between two pictures in the DPB.
inline constexpr int kPocBits = 8;
constexpr int frame_num_bits(const Tools& tools) {
  // A decoder cannot see a loss of exactly as many pictures as frame_num counts. And when a short frame_num
  // wraps within a gap, FFmpeg loses the order and drops pictures.
  if (tools.survives_loss()) return 16;
  return tools.bframes > 3 ? 6 : 4;
}

/// The default size of list 0. That of list 1 is 1.
constexpr int default_list_size(const Tools& tools) {
  return tools.bframes > 0 ? tools.b_references : tools.p_references;
}

BitWriter sps(const VideoFormat& format, const Tools& tools);
BitWriter pps(const Tools& tools);

}  // namespace vpipe::h264
