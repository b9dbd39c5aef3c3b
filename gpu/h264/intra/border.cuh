#pragma once

// How the samples round an intra macroblock reach it from neighbours that are still being coded. Four samples
// travel in one word with the sign that they are there, so neither side needs a fence.

#include "gpu/h264/intra/intra_plan.hpp"
#include "gpu/h264/intra/intra_prediction.cuh"

namespace vpipe::gpu::h264 {

VPIPE_DEVICE IntraPlan& plan_of(const PictureJob& job, int index) {
  return *reinterpret_cast<IntraPlan*>(simt::global(job.levels) + index);
}

/// A macroblock is coded in steps: up to ten for the luma's blocks, and then this one.
inline constexpr int kChromaStep = 10;

/// The step that codes the luma at this column and row of 4x4 blocks.
constexpr int step_of(IntraSize size, int column, int row) {
  return size == IntraSize::blocks4x4   ? column + 2 * row
         : size == IntraSize::blocks8x8 ? column / 2 + (row & 2)
                                        : 0;
}

/// The latest luma sample and mode on each diagonal x - y of a macroblock, in shared memory. A block's
/// neighbours lie side by side here, from the lowest on its left to the last above it.
struct Frontier {
  alignas(4) Sample samples[48];
  std::int8_t modes[12];  ///< It is -1 outside the slice.

  VPIPE_DEVICE Sample& sample(int diagonal) { return samples[16 + diagonal]; }
  VPIPE_DEVICE std::int8_t& mode(int diagonal) { return modes[4 + diagonal]; }
};

/// Each lane looks after four samples above a macroblock or to its left. Every call is warp-wide.
class Border {
 public:
  /// Fills the tile's border. The source stands in for the neighbours that are intra.
  VPIPE_DEVICE Border(const PictureJob& job, const MbPosition& pos, IntraTile& tile)
      : own_(reinterpret_cast<std::uint64_t*>(simt::global(job.wavefront.edges())) +
             Wavefront::kEdgeWords * pos.index) {
    const Part part(lane());
    const int across = part.left || part.place < 0 ? -1 : part.place / part.count;
    const int offset = across - (part.left ? 0 : job.size.mb_width);
    const bool exists = part.used() && (part.left || pos.has_top) && pos.x + across >= 0 &&
                        pos.x + across < job.size.mb_width;
    const bool inter = exists && !job.intra() && job.wavefront.inter()[pos.index + offset] != 0;
    from_ =
        own_ + Wavefront::kEdgeWords * offset + slot(part.plane, part.left, part.place & (part.count - 1));
    due_ = exists && !inter ? 0 : kNever;
    mode_ = exists ? kIntra4x4Dc : -1;
    const Image image =
        Yuv(inter ? job.unfiltered.luma.data : job.source.luma.data, job.size).plane(part.plane);
    samples_ = make_word([&](int i) {
      return *simt::global(image.at(clamp(4 * part.count * pos.x + part.x(i), 0, image.width - 1),
                                    clamp(4 * part.count * pos.y + part.y(i), 0, image.height - 1)));
    });
    to_ = &tile.at(part.plane, part.x(0), part.y(0));
    stride_ = part.left ? IntraTile::kPitch : 1;
    if (part.used()) put(samples_);
    simt::sync_warp();
  }

  /// Marks the macroblock's own edges as not yet sent.
  VPIPE_DEVICE void clear() const {
    if (lane() < Wavefront::kEdgeWords) own_[lane()] = 0;
  }

  /// Starts to receive what a macroblock of this size needs. The luma of blocks goes to `frontier`.
  VPIPE_DEVICE void open(IntraSize size, Frontier& frontier) {
    const Part part(lane());
    const bool in_frontier = part.plane == 0 && part.used() && size != IntraSize::whole;
    if (in_frontier) {
      mode_to_ = &frontier.mode(part.left ? -1 - part.place : part.place + 1);
      // Of the four samples that end in the corner, only the last stays.
      to_ = &frontier.sample(part.place < 0 ? 0 : part.x(0) - part.y(0));
      stride_ = part.left ? -1 : part.place < 0 ? 0 : 1;
      put(samples_);
      *mode_to_ = static_cast<std::int8_t>(mode_);
    }
    if (due_ != kNever) due_ = part.first_use(size);
    request();
  }

  VPIPE_DEVICE void await(int step) {
    while (any(due_ <= step && word_ >> 32 == 0)) {
      simt::spin();
      if (due_ <= step) word_ = simt::load_relaxed(from_);
    }
    if (word_ >> 32 != 0) {
      put(static_cast<Word>(word_));
      if (mode_to_ != nullptr) *mode_to_ = static_cast<std::int8_t>((word_ >> 32) - 1);
      due_ = kNever;
      word_ = 0;
    }
    request();  // The answer comes while this step is coded.
    simt::sync_warp();
  }

  /// Sends those edges of a block that are edges of the macroblock. Any lanes may call it.
  VPIPE_DEVICE void send(int block, const Block& samples, int mode) const {
    const BlockPlace place(block);
    const int last = place.macroblock_side() - 4;
    const Word column = simt::permute(simt::permute(samples.rows[0], samples.rows[1], 0x73),
                                      simt::permute(samples.rows[2], samples.rows[3], 0x73), 0x5410);
    if (place.x == last) send(slot(place.plane, true, place.y / 4), column, mode);
    if (place.y == last) send(slot(place.plane, false, place.x / 4), samples.rows[3], mode);
  }

  /// The step after which this lane calls `send(frontier)`, or -1.
  static VPIPE_DEVICE int sending_step(IntraSize size) {
    return lane() < 4 ? step_of(size, lane(), 3) : lane() < 8 ? step_of(size, 3, lane() - 4) : -1;
  }

  VPIPE_DEVICE void send(Frontier& frontier) const {
    const int diagonal = lane() < 4 ? lane() - 3 : 7 - lane();
    const Sample* corner = &frontier.sample(4 * diagonal);
    send(lane(), simt::permute(word_at(corner - 4), word_at(corner), lane() < 4 ? 0x4321 : 0x4567),
         frontier.mode(diagonal));
  }

 private:
  static constexpr int kNever = kChromaStep + 1;

  /// A lane's part of the border.
  struct Part {
    int plane;
    int count;  ///< How many parts one side has.
    bool left;
    int place;  ///< Above, -1 ends in the corner, and those from `count` on are to the upper right.

    explicit constexpr Part(int lane)
        : plane(BlockPlace(lane < 16 ? 0 : 8 + lane / 2).plane),
          count(plane == 0 ? 4 : 2),
          left((lane & 2 * count) != 0),
          place((lane & (2 * count - 1)) - (left ? 0 : 1)) {}

    [[nodiscard]] constexpr bool used() const { return place < count + (plane == 0 && !left ? 2 : 0); }
    [[nodiscard]] constexpr int x(int i) const { return left ? -1 : 4 * place + i; }
    [[nodiscard]] constexpr int y(int i) const { return left ? 4 * place + i : -1; }

    [[nodiscard]] constexpr int first_use(IntraSize size) const {
      if (plane != 0) return kChromaStep;
      if (left) return step_of(size, 0, place);
      const int reach = size == IntraSize::whole ? 0 : size == IntraSize::blocks8x8 ? 2 : 1;
      return place - reach < 4 ? step_of(size, maximum(place - reach, 0), 0) : kNever;
    }
  };

  /// Where a macroblock sends a part of its last column, or of its last row.
  static constexpr int slot(int plane, bool column, int place) {
    return place + (plane == 0 ? (column ? 4 : 0) : 4 + 4 * plane + (column ? 2 : 0));
  }

  VPIPE_DEVICE void send(int slot, Word samples, int mode) const {
    simt::store_relaxed(own_ + slot, static_cast<std::uint64_t>(mode + 1) << 32 | samples);
  }

  VPIPE_DEVICE void request() {
    if (due_ != kNever) word_ = simt::load_relaxed(from_);
  }

  VPIPE_DEVICE void put(Word samples) const {
#pragma unroll
    for (int i = 0; i < 4; ++i) to_[i * stride_] = sample_of(samples, i);
  }

  std::uint64_t* own_;
  const std::uint64_t* from_;
  std::uint64_t word_ = 0;
  int due_;  ///< The first step that needs this part, or `kNever` once it is here.
  Word samples_;
  int mode_;
  Sample* to_;
  int stride_;
  std::int8_t* mode_to_ = nullptr;
};

}  // namespace vpipe::gpu::h264
