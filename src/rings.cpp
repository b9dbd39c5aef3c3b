#include "src/rings.hpp"

#include <algorithm>

namespace vpipe {

/// Enough for a batch in each of analysis, encoding and output; fewer as pictures grow past 1080p.
Rings::Rings(const Geometry& size, int most_frames) {
  constexpr int kFewest = 4;
  constexpr int kMacroblockBudget = 200'000;
  batch = kMaxBatchRounds;
  inputs = frames = coded = references =
      std::min(std::max(kMacroblockBudget / size.macroblocks(), kFewest), most_frames);
}

Rings::Rings(const Geometry& size, const CodingTools& tools)
    : Rings(size, std::min(tools.frames_held, kMaxFramesHeld)) {
  if (!tools.looks) return;
  if (tools.bframes > 0) {
    // Groups overlap: one's anchor, the B pictures of the two or three before, and enough to go on with while
    // a long wavefront holds up the anchors.
    constexpr int kMacroblockBudget = 800'000;
    constexpr int kUsualGroup = 8;
    batch = std::max(tools.bframes + 1, kUsualGroup);
    coded =
        batch * std::clamp(kMacroblockBudget / (batch * size.macroblocks()), 2, batch > kUsualGroup ? 4 : 5);
    references = coded / 2 + 1;
  }
  frames = tools.delay() + coded + batch + 2;
  if (tools.frames_held > kMaxFramesHeld)
    frames = std::max(frames, tools.frames_held);  // A `Dealer` asks for it.
}

}  // namespace vpipe
