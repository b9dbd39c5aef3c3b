#pragma once

#include "src/h264/bit_writer.hpp"
#include "src/h264/tools.hpp"
#include "vpipe/frame.hpp"

namespace vpipe::h264 {

// Each holds twice the farthest distance between a picture and one that it is stored with.
inline constexpr int kPocBits = 8;
constexpr int frame_num_bits(const Tools& tools) {
  // A decoder takes a loss of as many pictures as frame_num can count for none, and FFmpeg loses its order,
  // and then drops pictures, when a short frame_num wraps in a gap.
  if (tools.survives_loss()) return 16;
  return tools.bframes > 3 ? 6 : 4;
}

/// Of list 0; that of list 1 is 1.
constexpr int default_list_size(const Tools& tools) {
  return tools.bframes > 0 ? tools.b_references : tools.p_references;
}

BitWriter sps(const VideoFormat& format, const Tools& tools);
BitWriter pps(const Tools& tools);

}  // namespace vpipe::h264
