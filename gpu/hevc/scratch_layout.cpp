#include "gpu/hevc/scratch_layout.hpp"

#include <algorithm>

#include "gpu/runtime/scratch.hpp"
#include "src/plan/gop_planner.hpp"

namespace vpipe::gpu::hevc {
namespace {

/// A CTU may take five thirds of the bits of its samples (A.3.2), which the worst lossless one is about.
std::size_t max_rbsp_bytes(const PictureJob& job) {
  constexpr std::size_t kSpare = 512;
  return (job.raw_bits() / 8 * (job.lossless ? 7 : 5) / 3 + kSpare) / 32 * 32;
}

/// The cost tables, the levels and the escaped slice follow each other in one array.
void carve_kept(Carver& carver, PictureJob& job) {
  const std::size_t quadrants = job.grid.quadrants();
  job.out.escaped = carver.take<std::uint8_t>(
      std::max(sizeof(Group) * kQuadrantBlocks * quadrants, max_rbsp_bytes(job) * 3 / 2));
  static_assert(sizeof(CostTable) <= sizeof(Group) * kQuadrantBlocks);
  job.tables = reinterpret_cast<CostTable*>(job.out.escaped);
  job.groups = reinterpret_cast<Group*>(job.out.escaped);
}

void carve_modes(Carver& carver, PictureJob& job) {
  const CtuGrid& grid = job.grid;
  job.tickets = carver.take<Tickets>(1);
  job.guesses = carver.take<Motion>(grid.cells());
  job.chosen = carver.take<Motion>(grid.cells());
  job.shapes = carver.take<Shape>(grid.cells());
  job.prices = carver.take<BinPrices>(1);
  job.cells = carver.take<Cell>(grid.cells());
  job.quadrants = carver.take<Quadrant>(grid.quadrants());
  job.inter_costs = carver.take<BitsQ6>(grid.cells());
  job.shortlists = carver.take<Shortlist>(std::size_t{kQuadrantLumaBlocks} * grid.quadrants());
  job.intra_order = carver.take<int>(grid.quadrants());
  job.intra_progress = carver.take<int>(job.size.macroblocks());
  job.decoded = {carver.take<Sample>(job.size.picture_samples() * (job.deep() ? 2 : 1))};
  job.tallies = carver.take<OffsetTallies>(std::size_t{3} * grid.ctus());
  job.offsets = carver.take<Offsets>(std::size_t{3} * grid.ctus());
}

/// The slice takes the place of the bins. Quadrants that their pool has no room for are binarised again by
/// the coder, slowly. Most of a lossless picture's samples take a few bins.
void carve_entropy(Carver& carver, PictureJob& job) {
  const std::size_t rbsp_bytes = max_rbsp_bytes(job);
  const std::size_t bins =
      std::max(rbsp_bytes / sizeof(Bin), job.lossless ? 3 * job.size.picture_samples() : 0);
  SliceBuffers& out = job.out;
  out.totals = carver.take<SliceTotals>(1);
  out.bins = carver.take<Bin>(bins);
  out.bin_room = static_cast<int>(bins);
  out.bin_ranges = carver.take<BinRange>(job.slicing.units);
  out.tiles = carver.take<TileRecord>(job.slicing.units + 1);
  out.handovers = carver.take<Handover>(handover_slots(job.size));
  out.digits = carver.take<std::uint32_t>(2 * rbsp_bytes / sizeof(std::uint32_t));
  out.rbsp = reinterpret_cast<std::uint32_t*>(out.bins);
  out.rbsp_room = static_cast<int>(rbsp_bytes);
  out.slice_starts = carver.take<int>(1);
}

}  // namespace

ScratchLayout::ScratchLayout(const PictureJob& model, int b_layers)
    : b_layers_(b_layers), max_slice_bytes_(max_rbsp_bytes(model) * 3 / 2) {
  PictureJob job = model;
  Carver kept;
  Carver reference;
  Carver round;
  carve_kept(kept, job);
  reference.take<std::uint8_t>(ReferencePicture::bytes(job.grid, job.deep()));
  carve_modes(round, job);
  carve_entropy(round, job);
  kept_bytes_ = kept.bytes();
  reference_bytes_ = reference.bytes();
  round_bytes_ = round.bytes();
}

int ScratchLayout::leaves(int mini_gop_size) const {
  return leaves_among(mini_gop_size - 1, b_layers_);
}

std::size_t ScratchLayout::round_start(int mini_gop_size) const {
  return mini_gop_size * kept_bytes_ + (mini_gop_size - 1 - leaves(mini_gop_size)) * reference_bytes_;
}

/// The references form a binary tree, so a round has at most half of them, rounded up.
std::size_t ScratchLayout::bytes(int mini_gop_size) const {
  const int widest = std::max({1, leaves(mini_gop_size), (mini_gop_size - leaves(mini_gop_size)) / 2});
  return round_start(mini_gop_size) + widest * round_bytes_;
}

void ScratchLayout::place(const PictureToCode& picture, PictureJob& job) const {
  const MiniGopPlace& place = picture.place;
  Carver kept(picture.scratch + place.index * kept_bytes_);
  carve_kept(kept, job);
  if (place.index > 0 && picture.plan.is_reference) {
    job.as_reference = reinterpret_cast<std::uint8_t*>(picture.scratch + place.size * kept_bytes_ +
                                                       place.references * reference_bytes_);
  }
  Carver round(picture.scratch + round_start(place.size) + place.in_round * round_bytes_);
  carve_modes(round, job);
  carve_entropy(round, job);
}

}  // namespace vpipe::gpu::hevc
