#include "src/pipeline/rings.hpp"

#include <algorithm>

namespace vpipe {

/// The rings hold a batch for each of analysis, encoding and output, and fewer frames as pictures grow past
/// 1080p.
Rings::Rings(const Geometry& size, int most_frames) {
  constexpr int kFewest = 4;
  constexpr int kMacroblockBudget = 200'000;
  batch = kMaxBatchRounds;
  inputs = frames = coded = references =
      std::min(std::max(kMacroblockBudget / size.macroblocks(), kFewest), most_frames);
}

Rings::Rings(const Geometry& size, const CodingTools& tools)
    : Rings(size, std::min(tools.frames_held, kMaxFramesHeld)) {
  if (!tools.has_look_ahead) return;
  if (tools.bframes > 0) {
    // Mini-GOPs overlap: the anchor of one is encoded beside the B pictures of the two or three before it.
    // The ring
    // also holds enough work for the time in which a long intra wavefront holds up the anchors.
    constexpr int kMacroblockBudget = 800'000;
    constexpr int kUsualMiniGop = 8;
    batch = std::max(tools.bframes + 1, kUsualMiniGop);
    coded = batch *
            std::clamp(kMacroblockBudget / (batch * size.macroblocks()), 2, batch > kUsualMiniGop ? 4 : 5);
    references = coded / 2 + 1;
  }
  frames = tools.delay() + coded + batch + 2;
  if (tools.frames_held > kMaxFramesHeld)
    frames = std::max(frames, tools.frames_held);  // Only a `GopSplitter` asks for so many.
}

}  // namespace vpipe
