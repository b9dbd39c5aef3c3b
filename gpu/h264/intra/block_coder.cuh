#pragma once

// Codes a macroblock's Intra 4x4 or 8x8 blocks from their shortlists. The whole wavefront waits for this, so
// a lane has only four samples or coefficients of a trial, and whatever can be is worked out beforehand.

#include "gpu/h264/intra/border.cuh"
#include "gpu/h264/intra/intra8x8_prediction.cuh"
#include "gpu/h264/intra/intra_tuning.hpp"
#include "gpu/h264/intra/spread_transform.cuh"
#include "gpu/h264/residual/residual.cuh"

namespace vpipe::gpu::h264 {

/// A macroblock's luma while it is coded, in shared memory. An 8x8 block starts where its first 4x4 block
/// would.
struct CodedBlocks {
  alignas(16) Block samples[kLumaBlocks];
  std::int16_t levels[16 * kLumaBlocks];  ///< Each block's are in scan order.
  std::uint8_t modes[kLumaBlocks];
  Frontier frontier;
};

/// What a step needs to know of its block.
struct alignas(16) BlockSetup {
  int modes;
  int if_predicted;
  // The first and the last of its neighbours that exist, as `Edge` numbers them.
  int first;
  int last;
  int dc_rounding;
  int dc_shift;
  int diagonal;  ///< Its column less its row, in 4x4 blocks.
};

template <int kSide>
struct BlockScratch {
  SpreadTransform<kSide> transform;
  BlockSetup setups[kLumaBlocks];
  Edge<kSide> edges[8 / kSide];
  int values[8 / kSide][kSide * kSide];  ///< Each team's, for the trellis.
};

/// A team of lanes codes a block: the whole warp for 8x8, and each half for 4x4. Every call is warp-wide.
template <int kSide>
class BlockCoder {
 public:
  /// Each luma lane brings the shortlist of its block. With `prices`, a trellis quantises each block once its
  /// mode is chosen.
  VPIPE_DEVICE BlockCoder(const PictureJob& job, const MbPosition& pos, const Block* source,
                          Shortlist shortlist, CodedBlocks& out, BlockScratch<kSide>& scratch,
                          const BinPrices* prices)
      : source_(source),
        out_(out),
        scratch_(scratch),
        prices_(prices),
        basis_(Transform::lane_basis()),
        rounding_(job.fidelity.intra_lambda, bit_price(job, pos.index)) {
    const int qp = qp_at(job, pos.index);
    shift_ = (kSide == 4 ? 9 : 13) + qp / 6;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int raster = basis_.raster[i];
      const int across = scale_class_8x8(raster & 7);
      const int down = scale_class_8x8(raster >> 3);
      multipliers_[i] =
          kSide == 4 ? kQuantScale[qp % 6][scale_class(raster)] : kScales8x8.quant[qp % 6][down][across];
      scales_[i] =
          (kSide == 4 ? 4 * kLevelScale[qp % 6][scale_class(raster)] : kScales8x8.level[qp % 6][down][across])
          << qp / 6;
    }
    if (lane() < kLumaBlocks)
      scratch.setups[lane()] = set_up({pos, lane()}, shortlist, pos.x + 1 < job.size.mb_width);
    simt::sync_warp();
  }

  /// If `sends` is set, each block's edges go out as soon as it is coded. The macroblock can then no longer
  /// become I_PCM, so a block that would need that gets no levels. Returns the size of the levels.
  VPIPE_DEVICE BitsQ2 run(Border& border, bool sends) {
    const int sending_step =
        sends ? Border::sending_step(kSide == 4 ? IntraSize::blocks4x4 : IntraSize::blocks8x8) : -1;
    const BitsQ2 room = sends ? kCabacLevelBits : INT32_MAX;
    BitsQ2 spent = 0;
#pragma unroll 1
    for (int step = 0; step < (kSide == 4 ? 10 : 4); ++step) {
      // The second team repeats the first where a step has only one block.
      const int block = kSide == 8
                            ? 4 * step
                            : static_cast<int>((team() == 0 ? 0xfedc765410 : 0xfeba983210) >> 4 * step & 15);
      const bool counts = team() == 0 || (step >= 2 && step < 8);
      const BlockSetup setup = scratch_.setups[block];
      Word source[kWords];
#pragma unroll
      for (int i = 0; i < kWords; ++i) source[i] = source_[block + (own_block() ^ i)].rows[row() % 4];
      border.await(step);
      const Trial trial = try_modes(setup, source);
      spent += reconstruct(block, setup.diagonal, trial, counts, room - spent);
      if (step == sending_step) border.send(out_.frontier);
    }
    return minimum(spent, kUnsendableBits);
  }

 private:
  using Transform = SpreadTransform<kSide>;
  static constexpr int kWords = Transform::kWords;
  static constexpr int kLanes = Transform::kLanes;
  static constexpr int kTeam = Transform::kTeam;

  static VPIPE_DEVICE int team() {
    return lane() / kTeam;
  }
  static VPIPE_DEVICE int part() {
    return lane() % kLanes;
  }
  static VPIPE_DEVICE int row() {
    return part() / kWords;
  }
  /// Which 4x4 block of an 8x8 block has this lane's samples.
  static VPIPE_DEVICE int own_block() {
    return row() / 4 * 2 + part() % kWords;
  }

  struct Trial {
    int mode;
    Word prediction;
    int levels[4];
    int magnitudes[4];  ///< They have the signs of the levels.
    BitsQ2 bits_q2;
    int kept;  ///< How many of this lane's levels come before the block's end.
    int cost;
    bool won;
  };

  static VPIPE_DEVICE BlockSetup set_up(const Intra4x4Block& block, Shortlist shortlist, bool has_right) {
    // These have a bit for each block whose upper right neighbour is decoded before it.
    const int with_upper_right = (kSide == 4 ? 0x5757 : 0x0101) | (!has_right   ? 0
                                                                   : kSide == 4 ? 1 << 5
                                                                                : 1 << 4);
    const int sides = (block.has_top ? 1 : 0) + (block.has_left ? 1 : 0);
    const int shift = sides == 0 ? 0 : kWords + sides;
    return {shortlist.modes,
            shortlist.if_predicted,
            block.has_left ? 0 : kSide + 1,
            !block.has_top                               ? kSide - 1
            : (with_upper_right >> block.index & 1) != 0 ? 3 * kSide
                                                         : 2 * kSide,
            sides == 0 ? 128 : 1 << shift >> 1,
            shift,
            block_column(block.index) - block_row(block.index)};
  }

  VPIPE_DEVICE void fill_edge(const BlockSetup& setup) {
    const int i = lane() % kTeam;
    const Sample* neighbours = &out_.frontier.sample(4 * setup.diagonal - kSide);
    const auto nearest = [&](int k) { return maximum(minimum(k, setup.last), setup.first); };
    int previous = neighbours[nearest(i - 1)];
    int centre = neighbours[nearest(i)];
    int next = neighbours[nearest(i + 1)];
    if constexpr (kSide == 8) {  // 8.3.2.2.1
      centre = (previous + 2 * centre + next + 2) >> 2;
      previous = simt::shuffle(centre, maximum(i - 1, 0));
      next = simt::shuffle(centre, minimum(i + 1, 3 * kSide));
    }
    const int weight =
        i != kSide && i <= 2 * kSide && i >= setup.first && i <= setup.last ? 1 << 16 * team() : 0;
    const int sum = simt::group_sum<32>(centre * weight) >> 16 * team() & 0xffff;
    Sample* values = scratch_.edges[team()].values;
    values[Edge<kSide>::kMean2 + i] = (centre + next + 1) >> 1;
    values[Edge<kSide>::kMean3 + i] = (previous + 2 * centre + next + 2) >> 2;
    values[i] = i == Edge<kSide>::kDc ? (sum + setup.dc_rounding) >> setup.dc_shift : centre;
    simt::sync_warp();
  }

  static VPIPE_DEVICE Word edge_indices(int mode) {
    if constexpr (kSide == 4) {
      return kEdgeIndices4x4.of(mode, 0).rows[row()];
    } else {
      return kEdgeIndices8x8.of(mode, own_block()).rows[row() % 4];
    }
  }

  VPIPE_DEVICE Trial try_modes(const BlockSetup& setup, const Word (&source)[kWords]) {
    const int predicted = predicted_intra4x4_mode(out_.frontier.mode(setup.diagonal - 1),
                                                  out_.frontier.mode(setup.diagonal + 1));
    const bool follows = (setup.if_predicted >> predicted & 1) != 0;
    const int rank = lane() % kTeam / kLanes;
    Trial trial;
    trial.mode = rank == kTrials<kSide> - 1 && follows ? predicted : setup.modes >> 4 * rank & 15;
    const Word indices = edge_indices(trial.mode);
    fill_edge(setup);
    trial.prediction = scratch_.edges[team()].predict(indices);
    int w[4];
    scratch_.transform.forward(source, trial.prediction, basis_, w);
    quantise(w, trial.mode == predicted ? kTrialPredictedBits : kTrialOtherBits, trial);
    choose(trial);
    if (prices_ != nullptr) run_trellis(trial);
    return trial;
  }

  /// Each lane prices its trial as if the levels ended among its own, so one minimum finds the mode and the
  /// end.
  VPIPE_DEVICE void quantise(const int (&w)[4], BitsQ2 mode_bits_q2, Trial& trial) const {
    const int overhead = kSide == 8 ? rounding_.price(kIntraBlock8x8Bits) : 0;
    int uncoded = 0;
    int benefit = 0;
    int best =
        part() == 0 ? 8 * overhead + 4 : INT32_MIN;  // A benefit, above three bits for the levels left out.
    trial.bits_q2 = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int magnitude = absolute(w[i]) * multipliers_[i] >> shift_;
      const Rounding::Rounded rounded =
          rounding_.round(magnitude, kSide == 4 ? rates_4x4(4 * part() + i) : rates_8x8(part() / 2));
      trial.magnitudes[i] = w[i] < 0 ? -magnitude : magnitude;
      uncoded += Rounding::capped_square(magnitude);
      benefit += rounded.benefit;
      trial.levels[i] = w[i] < 0 ? -rounded.level : rounded.level;
      trial.bits_q2 += rounded.bits_q2;
      best = maximum(best, 8 * benefit + 3 - i);
    }
    trial.kept = 4 - (best & 7);
    trial.cost = minimum(sum_of_trial(uncoded).all - sum_of_trial(benefit).before - (best >> 3) + overhead +
                             rounding_.price(mode_bits_q2),
                         kMaxCost);
  }

  struct Sums {
    int before;  ///< Over the lower lanes.
    int all;
  };

  /// Three shuffles at once take little longer than one.
  static VPIPE_DEVICE Sums sum_of_trial(int value) {
    Sums sums{0, value};
#pragma unroll
    for (int stride = 1; stride < kLanes; stride *= 4) {
      const int beside = simt::shuffle_xor(sums.all, stride);
      const int pair = simt::shuffle_xor(sums.all, 2 * stride) + simt::shuffle_xor(sums.all, 3 * stride);
      sums.before += ((lane() & stride) != 0 ? beside : 0) + ((lane() & 2 * stride) != 0 ? pair : 0);
      sums.all += beside + pair;
    }
    return sums;
  }

  static VPIPE_DEVICE void choose(Trial& trial) {
    const Word key = static_cast<Word>(trial.cost) << 5 | lane();
    Word least = simt::warp_min(team() == 0 ? key : ~0U);
    if constexpr (kSide == 4) {
      const Word second = simt::warp_min(team() == 0 ? ~0U : key);
      if (team() == 1) least = second;
    }
    const int end = static_cast<int>(least & 31);
    trial.won = (end ^ lane()) < kLanes;
    trial.kept = !trial.won || lane() > end ? 0 : lane() == end ? trial.kept : 4;
  }

  /// Quantises the winners again, each in one lane.
  VPIPE_DEVICE void run_trellis(Trial& trial) {
    int* values = scratch_.values[team()];
#pragma unroll
    for (int i = 0; i < 4 && trial.won; ++i) values[4 * part() + i] = trial.magnitudes[i];
    simt::sync_warp();
    if (lane() % kTeam == 0) {
      Trellis<kSide * kSide>(*prices_, kSide == 4 ? LevelContexts::kLuma4x4 : LevelContexts::kLuma8x8,
                             rounding_)
          .quantise(values, kSide * kSide, 0);
    }
    simt::sync_warp();
    trial.bits_q2 = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      trial.levels[i] = values[4 * part() + i];
      trial.bits_q2 += trial.levels[i] == 0 ? 0 : Rounding::size_of(absolute(trial.levels[i]));
    }
    trial.kept = trial.won ? 4 : 0;
  }

  /// Stores the winners, with no levels if they would take more than `room`. Returns what they take.
  VPIPE_DEVICE BitsQ2 reconstruct(int block, int diagonal, Trial trial, bool counts, BitsQ2 room) {
    BitsQ2 bits_q2 = simt::group_sum<32>(counts && trial.kept != 0 ? trial.bits_q2 : 0);
    Word range = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (i >= trial.kept) trial.levels[i] = 0;
      // The 128 rounds all the block's results.
      const int scaled =
          (trial.levels[i] * scales_[i] + (i == 0 && part() == 0 ? 130 : 2)) >> 2;  // 8.5.12.1, 8.5.13
      if (trial.won) scratch_.transform.input(basis_.raster[i]) = scaled;
      if (kSide == 8) range |= scaled + 0x8000;
    }
    if (trial.won) out_.samples[block + own_block()].rows[row() % 4] = trial.prediction;
    simt::sync_warp();
    int residual[kWords] = {};
    if (bits_q2 != 0 && any((range | scratch_.transform.inverse(residual)) > 0xffff))
      bits_q2 = kUnsendableBits;
    const bool fits = bits_q2 <= room;
    put_samples(block, diagonal, residual, counts, fits);
    const Row8 pairs{{simt::permute(trial.levels[0], trial.levels[1], 0x5410),
                      simt::permute(trial.levels[2], trial.levels[3], 0x5410)}};
    if (trial.won) {
      *reinterpret_cast<Row8*>(&out_.levels[16 * block + 4 * part()]) = select(fits, pairs, Row8{});
      out_.modes[block] = trial.mode;
      out_.frontier.mode(diagonal + (kSide == 4 ? 0 : minimum(part(), 2) - 1)) =
          static_cast<std::int8_t>(trial.mode);
    }
    simt::sync_warp();
    return fits ? bits_q2 : 0;
  }

  VPIPE_DEVICE void put_samples(int block, int diagonal, const int (&residual)[kWords], bool counts,
                                bool fits) {
    const int x = Transform::x();
    Sample* samples[kWords];
    int values[kWords];
#pragma unroll
    for (int i = 0; i < kWords; ++i) {
      const int y = Transform::y(i);
      samples[i] = reinterpret_cast<Sample*>(&out_.samples[block + 2 * i + x / 4].rows[y & 3]) + x % 4;
      values[i] = clip_sample((counts ? *samples[i] : 0) + (fits ? residual[i] >> 6 : 0));
    }
#pragma unroll
    for (int i = 0; i < kWords; ++i) {
      const int y = Transform::y(i);
      if (counts) *samples[i] = values[i];
      if (counts && (x == kSide - 1 || y == kSide - 1))
        out_.frontier.sample(4 * diagonal + x - y) = values[i];
    }
  }

  const Block* source_;
  CodedBlocks& out_;
  BlockScratch<kSide>& scratch_;
  const BinPrices* prices_;
  LaneBasis<kSide> basis_;
  Rounding rounding_;
  int shift_;
  int multipliers_[4];
  int scales_[4];  ///< They are four times those of 8.5.12.1, as in 8.5.13.
};

}  // namespace vpipe::gpu::h264
