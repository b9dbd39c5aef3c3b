#pragma once

#include "tests/support/catch.hpp"
#include "tests/support/encoding.hpp"

namespace vpipe::test {

/// The frames in a chunk, as the manual gives them.
inline int chunk_of(int gop) {
  return std::min((32 + gop - 1) / gop * gop, 600);
}

/// All that does not depend on timing, and that a stream split into chunks of `chunk` frames measures.
inline void require_same_packets(const Encoded& parallel, const Encoded& expected, int chunk) {
  REQUIRE(parallel.types() == expected.types());
  const auto facts = [](const Packet& p) {
    return std::tuple(p.stats.frame, p.pts, p.dts, p.duration, p.keyframe, p.data.size(), p.stats.qp,
                      p.stats.psnr_y);
  };
  for (std::size_t i = 0; i < expected.packets.size(); ++i) {
    CAPTURE(i);
    REQUIRE((facts(parallel.packets[i]) == facts(expected.packets[i])));
    const FrameStats& stats = parallel.packets[i].stats;
    const std::int64_t place = stats.frame < chunk ? chunk : stats.frame % chunk;
    REQUIRE((stats.cost == (place < 1 ? std::nullopt : expected.packets[i].stats.cost)));
    REQUIRE((stats.scene_cut == (place < 2 ? std::nullopt : expected.packets[i].stats.scene_cut)));
  }
  REQUIRE((parallel.stream == expected.stream));
  REQUIRE((parallel.reconstructions == expected.reconstructions));
}

}  // namespace vpipe::test
