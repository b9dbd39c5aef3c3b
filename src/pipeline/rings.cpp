#include "src/pipeline/rings.hpp"

#include <algorithm>

namespace vpipe {
namespace {

// With enough macroblocks being encoded, the wide kernels of some pictures fill the gaps in the chains of
// others. The quick presets have little wide work for each chain, and need eight mini-GOPs at 1080p. The slow
// one has long chains, and needs four of its longer ones.
constexpr int kDeepWork = 520'000;
/// Five are enough with rate control, which waits for the sizes of earlier pictures.
constexpr int kControlledWork = 330'000;
/// H.264's default preset makes do with three, to save memory. So does a stream with no B pictures, whose
/// chains are shorter.
constexpr int kFrugalWork = 200'000;
/// A stream takes half of that work if the backend's load is this.
constexpr int kHalvingLoad = 16'384;
/// For small pictures it is this many of them, or else a thousand streams would each keep a deep ring.
constexpr int kHalvingPictures = 4;
/// A stream's work in flight is this many batches.
constexpr int kBatchesInFlight = 3;
/// A GOP's anchors form a chain, so smaller pictures get at most this many more frames in flight than those
/// of 1080p, unless they are of several GOPs.
constexpr int kMostExtraFrames = 24;
constexpr int kFullHdMacroblocks = 8160;
constexpr int kMostCodedFrames = 96;
constexpr int kFewestFrames = 4;
/// Where mini-GOPs may be longer than this, many still are not.
constexpr int kUsualMiniGop = 8;

/// How many frames the stream should be able to encode at once.
int frames_of_work(const Geometry& size, const CodingTools& tools, Preset preset, std::int64_t load) {
  const bool frugal = (preset == Preset::medium && !tools.has_long_chains) || tools.bframes == 0;
  const int alone = frugal                                      ? kFrugalWork
                    : tools.rate_control() != RateControl::none ? kControlledWork
                                                                : kDeepWork;
  const std::int64_t halving = std::min(kHalvingLoad, kHalvingPictures * size.macroblocks());
  const auto share = static_cast<int>(alone * halving / (halving + load));
  const int chained = alone / kFullHdMacroblocks + kMostExtraFrames;
  return std::min(share / size.macroblocks(), tools.idr_period < chained ? kMostCodedFrames : chained);
}

/// How many of a GOP's pictures are anchors, if its mini-GOPs are all as long as they can be.
int anchors_in_gop(const CodingTools& tools, int mini_gop) {
  return 1 + divide_up(tools.idr_period - 1, mini_gop);
}

}  // namespace

/// The rings hold a batch for each of analysis, encoding and output, and fewer frames as pictures grow past
/// 1080p.
Rings::Rings(const Geometry& size, int most_frames) {
  analysis_batch = batch = kFewestFrames;
  inputs = frames = coded = references =
      std::min(std::max(kFrugalWork / size.macroblocks(), kFewestFrames), most_frames);
  pyramids = inputs + 1;
}

Rings::Rings(const Geometry& size, const CodingTools& tools, Preset preset, std::int64_t load)
    : Rings(size, std::min(tools.frames_held, kMaxFramesHeld)) {
  const bool independent = tools.rate_control() == RateControl::none;
  // With no look-ahead, a picture's search starts from the motion of the one before, of which a stream has
  // one copy.
  overlaps_gops = independent && tools.idr_period == 1;
  if (!tools.has_look_ahead) return;

  const int work = frames_of_work(size, tools, preset, load);
  mini_gop = std::clamp(tools.idr_period - 1, 1, tools.bframes + 1);
  coded = mini_gop * std::max((work + mini_gop / 2) / mini_gop, load == 0 || mini_gop == 1 ? 2 : 1);
  batch = std::max(coded / kBatchesInFlight, mini_gop);
  const int anchors = anchors_in_gop(tools, mini_gop);
  batches_gops = independent && tools.idr_period <= batch && anchors <= kMaxBatchRounds;
  overlaps_gops = batches_gops || (independent && tools.bframes > 0);
  if (mini_gop == 1 && !batches_gops) {  // Its pictures form one chain, which a deeper ring does not shorten.
    coded = std::min(coded, kMaxFramesHeld);
    batch = kFewestFrames;
  }

  // Nothing predicts from the last picture of a GOP with no B pictures. A deep ring has a reference to spare,
  // for the mini-GOPs that are shorter than they could be.
  const std::int64_t read_anchors =
      anchors_in_gop(tools, std::min(mini_gop, kUsualMiniGop)) - (mini_gop == 1 ? 1 : 0);
  references =
      std::max(static_cast<int>((coded * read_anchors + tools.idr_period / 2) / tools.idr_period), 1);
  if (mini_gop > 1 && coded > mini_gop) ++references;

  inputs = std::max(work / kBatchesInFlight, kFewestFrames);
  analysis_batch = inputs / 2;
  // The analysis may run this far ahead of the encoding. A caller that feeds and drains on one thread needs
  // two frames, because it still has the last packet.
  const int lead = std::max(std::min(batch, coded - mini_gop) / 2, 2);
  pyramids = tools.horizon() + 1 + inputs + lead;
  frames = tools.delay() + 1 + (coded - mini_gop) + lead;
  if (tools.frames_held > kMaxFramesHeld)
    frames = std::max(frames, tools.frames_held);  // Only a `GopSplitter` asks for so many.
}

}  // namespace vpipe
