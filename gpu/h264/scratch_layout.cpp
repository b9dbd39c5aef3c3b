#include "gpu/h264/scratch_layout.hpp"

#include <algorithm>
#include <utility>

#include "gpu/runtime/scratch.hpp"
#include "src/plan/gop_planner.hpp"

namespace vpipe::gpu::h264 {
namespace {

/// The search's state, the levels and the escaped slices follow each other in one array.
void carve_kept(Carver& carver, PictureJob& job) {
  const Geometry& size = job.size;
  const std::size_t count = size.macroblocks();
  job.out.escaped = carver.take<std::uint8_t>(
      std::max({search_bytes(size, job.effort), sizeof(Levels) * count, max_escaped_bytes(size)}));
  job.searches = job.out.escaped;
  job.levels = reinterpret_cast<Levels*>(job.out.escaped);
  job.intra_estimates = carver.take<IntraEstimate>(count);
  job.macroblocks = carver.take<Macroblock>(count);
  job.syntax = carver.take<InterSyntax>(count);
  job.out.totals = carver.take<SliceTotals>(1);
  job.out.bin_ranges = carver.take<BinRange>(job.cabac ? count : 0);
  job.out.tiles = carver.take<TileRecord>(job.cabac ? count + 1 : 0);
  job.out.slice_starts = carver.take<int>(size.mb_height);
}

void carve_round(Carver& carver, PictureJob& job, bool has_fields, bool has_picture) {
  const Geometry& size = job.size;
  if (has_fields) {
    for (FieldEntry*& field : job.fields) field = carver.take<FieldEntry>(size.macroblocks());
  }
  job.bin_counts = carver.take<BinCounts>(job.effort.trellis ? kBinCounters : 0);
  job.wavefront = {carver.take<int>(Wavefront::ints(size)), size.macroblocks()};
  job.unfiltered = Yuv(carver.take<Sample>(size.picture_samples()), size);
  if (has_picture) job.picture = Yuv(carver.take<Sample>(size.picture_samples()), size);
}

/// The slices take the place of the bins. A B picture has a smaller pool, with which a mini-GOP's entropy
/// coding takes no more memory than its rounds.
void carve_entropy(Carver& carver, PictureJob& job) {
  const Geometry& size = job.size;
  const std::size_t rbsp_bytes = max_rbsp_bytes(size);
  const std::size_t pool = max_pooled_bins(size) / 8 * (job.type == PictureType::b ? 5 : 8);
  const std::size_t bins = std::max(rbsp_bytes / sizeof(Bin), job.cabac ? pool : 0);
  job.out.bins = carver.take<Bin>(bins);
  job.out.bin_room = static_cast<int>(bins);
  job.out.rbsp = reinterpret_cast<std::uint32_t*>(job.out.bins);
  job.out.rbsp_room = static_cast<int>(rbsp_bytes);
  if (job.cabac) {
    job.out.handovers = carver.take<Handover>(handover_slots(size));
    job.out.digits = carver.take<std::uint32_t>(2 * rbsp_bytes / sizeof(std::uint32_t));
  } else {
    job.bits = carver.take<MacroblockBits>(size.macroblocks());
    job.placements = carver.take<Placement>(size.macroblocks() + 1);
  }
}

template <class Carve>
std::size_t bytes_of(Carve carve) {
  Carver carver;
  carve(carver);
  return carver.bytes();
}

}  // namespace

ScratchLayout::ScratchLayout(const Geometry& size, const vpipe::h264::Tools& tools)
    : b_layers_(tools.b_layers),
      has_fields_(!keeps_motion(tools)),
      writes_in_round_(tools.rate_control() != RateControl::none),
      reference_bytes_(
          bytes_of([&](Carver& carver) { carver.take<std::byte>(ReferencePicture::bytes(size)); })) {
  for (const Kind kind : {kAnchor, kReference, kLeaf}) {
    PictureJob job{};
    job.size = size;
    job.type = kind == kAnchor ? PictureType::p : PictureType::b;
    job.cabac = tools.cabac;
    job.effort = kind == kAnchor ? tools.p_effort : kind == kReference ? tools.b_effort : tools.leaf_effort;
    const bool has_picture = kind != kLeaf && !tools.measures_psnr;
    Sizes& sizes = sizes_[kind];
    sizes = {bytes_of([&](Carver& carver) { carve_kept(carver, job); }),
             bytes_of([&](Carver& carver) { carve_round(carver, job, has_fields_, has_picture); }),
             bytes_of([&](Carver& carver) { carve_entropy(carver, job); })};
    if (writes_in_round_) sizes.round += std::exchange(sizes.entropy, 0);
  }
}

/// What the first `pictures` of a mini-GOP keep, which must be at least one.
std::size_t ScratchLayout::kept_bytes(int pictures) const {
  return sizes_[kAnchor].kept + (pictures - 1) * std::max(sizes_[kReference].kept, sizes_[kLeaf].kept);
}

int ScratchLayout::b_references(int mini_gop_size) const {
  return mini_gop_size - 1 - leaves_among(mini_gop_size - 1, b_layers_);
}

/// The references form a binary tree, so a round has at most half of them, rounded up.
std::size_t ScratchLayout::bytes(int mini_gop_size) const {
  const auto& [anchor, reference, leaf] = sizes_;
  const std::size_t references = b_references(mini_gop_size);
  const std::size_t leaves = mini_gop_size - 1 - references;
  const std::size_t b_rounds =
      references * reference_bytes_ + std::max((references + 1) / 2 * reference.round, leaves * leaf.round);
  return kept_bytes(mini_gop_size) +
         std::max({anchor.round, b_rounds, anchor.entropy + references * reference.entropy,
                   leaves * leaf.entropy});
}

void ScratchLayout::place(const PictureToCode& picture, PictureJob& job) const {
  const MiniGopPlace& place = picture.place;
  const Kind kind = place.index == 0 ? kAnchor : picture.plan.is_reference ? kReference : kLeaf;
  const Sizes& sizes = sizes_[kind];
  Carver kept(picture.scratch + (kind == kAnchor ? 0 : kept_bytes(place.index)));
  carve_kept(kept, job);

  std::byte* const rest = picture.scratch + kept_bytes(place.size);
  if (kind == kReference)
    job.as_reference = reinterpret_cast<Sample*>(rest + place.references * reference_bytes_);
  Carver round(kind == kAnchor
                   ? rest
                   : rest + b_references(place.size) * reference_bytes_ + place.in_round * sizes.round);
  carve_round(round, job, has_fields_, picture.plan.is_read && job.picture.luma.data == nullptr);

  Carver entropy(kind == kAnchor      ? rest
                 : kind == kReference ? rest + sizes_[kAnchor].entropy + place.references * sizes.entropy
                                      : rest + place.in_round * sizes.entropy);
  carve_entropy(writes_in_round_ ? round : entropy, job);
}

}  // namespace vpipe::gpu::h264
