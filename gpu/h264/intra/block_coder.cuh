#pragma once

// Codes a macroblock's Intra 4x4 or 8x8 blocks from their shortlists. The whole wavefront waits for this, so
// a lane has only four samples or coefficients of one trial.

#include "gpu/h264/intra/plan_intra.cuh"
#include "gpu/h264/intra/spread_transform.cuh"

namespace vpipe::gpu::h264 {

/// A macroblock's luma while it is coded, in shared memory.
struct CodedBlocks {
  IntraTile tile;
  Frontier frontier;
  std::uint8_t modes[kLumaBlocks];
  alignas(8) std::int16_t levels[16 * kLumaBlocks];  ///< Each block's are in scan order.
};

template <int kSide>
struct BlockScratch {
  SpreadTransform<kSide> transform;
  Edge<kSide> edges[8 / kSide];
};

/// A team of lanes codes a block: the whole warp for 8x8, and each half for 4x4. Every call is warp-wide.
template <int kSide>
class BlockCoder {
 public:
  VPIPE_DEVICE BlockCoder(const PictureJob& job, const MbPosition& pos, CodedBlocks& out,
                          BlockScratch<kSide>& scratch)
      : out_(out),
        scratch_(scratch),
        basis_(Transform::lane_basis()),
        rounding_(kIntraLambda, job.bit_price(pos.index)) {
    const int qp = job.qp_at(pos.index);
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
    const bool has_upper_right = pos.x + 1 < job.size.mb_width;
    // These have a bit for each 4x4 block in raster order.
    with_left_ = pos.x > 0 ? 0xffff : 0xeeee;
    with_top_ = pos.has_top ? 0xffff : 0xfff0;
    with_upper_right_ = (kSide == 4 ? 0x5757 : 0x0101) | (has_upper_right ? 16 >> kWords : 0);
  }

  /// If `sends` is set, each block's edges go out as soon as it is coded. The macroblock can then no longer
  /// become I_PCM, so a block that would need that gets no levels. Returns the size of the levels.
  VPIPE_DEVICE BitsQ2 run(IntraPlanner& planner, Border& border, bool sends) {
    const int own_step =
        sends && lane() < kLumaBlocks ? step_of(kSize, block_column(lane()), block_row(lane())) : -1;
    BitsQ2 spent = 0;
#pragma unroll 1
    for (int step = 0; step < (kSide == 4 ? 10 : 4); ++step) {
      const Place place(step);
      const Shortlist shortlist = planner.shortlists[kSide / 8][place.raster];
      Word source[kWords];
#pragma unroll
      for (int i = 0; i < kWords; ++i)
        source[i] = planner.source.rows[place.block / 4][4 * (place.row & 1) + row()]
                        .words[(place.column + part() % kWords + i) & 1];
      border.await(step);
      const Trial trial = try_modes(place, shortlist, source);
      spent += reconstruct(place, trial, sends ? kCabacLevelBits - spent : INT32_MAX);
      if (step == own_step) border.send(out_.tile.luma(lane()), out_.modes[lane()]);
    }
    return spent;
  }

 private:
  using Transform = SpreadTransform<kSide>;
  static constexpr int kWords = Transform::kWords;
  static constexpr int kLanes = Transform::kLanes;
  static constexpr int kTeam = Transform::kTeam;
  static constexpr IntraSize kSize = kSide == 4 ? IntraSize::blocks4x4 : IntraSize::blocks8x8;

  static VPIPE_DEVICE int team() {
    return lane() / kTeam;
  }
  static VPIPE_DEVICE int part() {
    return lane() % kLanes;
  }
  static VPIPE_DEVICE int row() {
    return part() / kWords;
  }

  /// The first 4x4 block of what this lane's team codes in a step.
  struct Place {
    explicit VPIPE_DEVICE Place(int step)
        : raster(static_cast<int>((kSide == 8    ? 0xa820
                                   : team() == 0 ? 0xfeba763210
                                                 : 0xfedc985410) >>
                                      4 * step &
                                  15)),
          block(static_cast<int>((kSide == 8    ? 0xc840
                                  : team() == 0 ? 0xfedc765410
                                                : 0xfeba983210) >>
                                     4 * step &
                                 15)),
          column(raster & 3),
          row(raster >> 2),
          repeats(team() == 1 && (step < 2 || step >= 8)) {}

    int raster;
    int block;
    int column;
    int row;
    bool repeats;  ///< Whether the step has only one block, which the first team codes too.
  };

  struct Trial {
    int mode;
    Word prediction;
    int levels[4];
    BitsQ2 bits_q2[4];
    bool won;
    int kept;  ///< How many of this lane's levels come before the winner's end.
  };

  VPIPE_DEVICE void fill_edge(const Place& place) {
    const bool has_left = (with_left_ >> place.raster & 1) != 0;
    const bool has_top = (with_top_ >> place.raster & 1) != 0;
    const int first = has_left ? 0 : kSide + 1;
    const int last = !has_top                                       ? kSide - 1
                     : (with_upper_right_ >> place.raster & 1) != 0 ? 3 * kSide
                                                                    : 2 * kSide;
    const int i = lane() % kTeam;
    const Sample* neighbours = &out_.frontier.sample(4 * (place.column - place.row) - kSide);
    const auto at = [&](int k) { return neighbours[maximum(minimum(k, last), first)]; };
    int previous = at(i - 1);
    int centre = at(i);
    int next = at(i + 1);
    if constexpr (kSide == 8) {  // 8.3.2.2.1
      centre = (previous + 2 * centre + next + 2) >> 2;
      previous = simt::shuffle(centre, maximum(i - 1, 0));
      next = simt::shuffle(centre, minimum(i + 1, 3 * kSide));
    }
    const bool counts = i < kSide ? has_left : has_top && i > kSide && i <= 2 * kSide;
    const int sum = simt::group_sum<32>(counts ? centre << 16 * team() : 0) >> 16 * team() & 0xffff;
    Sample* values = scratch_.edges[team()].values;
    values[Edge<kSide>::kMean2 + i] = (centre + next + 1) >> 1;
    values[Edge<kSide>::kMean3 + i] = (previous + 2 * centre + next + 2) >> 2;
    values[i] = i == Edge<kSide>::kDc ? dc_prediction(sum, kSide == 4 ? 2 : 3, has_top, has_left) : centre;
    simt::sync_warp();
  }

  static VPIPE_DEVICE Word edge_indices(int mode) {
    if constexpr (kSide == 4) {
      return kEdgeIndices4x4.of(mode, 0).rows[row()];
    } else {
      return kEdgeIndices8x8.of(mode, row() / 4 * 2 + part() % 2).rows[row() % 4];
    }
  }

  VPIPE_DEVICE Trial try_modes(const Place& place, Shortlist shortlist, const Word (&source)[kWords]) {
    const int diagonal = place.column - place.row;
    const int predicted =
        predicted_intra4x4_mode(out_.frontier.mode(diagonal - 1), out_.frontier.mode(diagonal + 1));
    const int rank = lane() % kTeam / kLanes;
    Trial trial;
    trial.mode = rank == kTrials<kSide> - 1 && (shortlist.if_predicted >> predicted & 1) != 0
                     ? predicted
                     : shortlist.modes >> 4 * rank & 15;
    const Word indices = edge_indices(trial.mode);
    fill_edge(place);
    trial.prediction = scratch_.edges[team()].predict(indices);
    int w[4];
    scratch_.transform.forward(source, trial.prediction, basis_, w);
    quantise(w, rounding_.price(trial.mode == predicted ? kPredictedModeBits : kOtherModeBits), trial);
    return trial;
  }

  /// Each lane prices its trial as if the levels ended among its own, so one minimum finds the mode and the
  /// end.
  VPIPE_DEVICE void quantise(const int (&w)[4], int mode_cost, Trial& trial) const {
    const int overhead = kSide == 8 ? rounding_.price(kIntraBlock8x8Bits) : 0;
    int uncoded = 0;
    int benefit = 0;
    int best = part() == 0 ? overhead : -kMaxCost;
    int kept = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int magnitude = absolute(w[i]) * multipliers_[i] >> shift_;
      const Rounding::Rounded rounded =
          rounding_.round(magnitude, kSide == 4 ? rates_4x4(4 * part() + i) : rates_8x8(part() / 2));
      uncoded += Rounding::capped_square(magnitude);
      benefit += rounded.benefit;
      trial.levels[i] = w[i] < 0 ? -rounded.level : rounded.level;
      trial.bits_q2[i] = rounded.bits_q2;
      kept = benefit > best ? i + 1 : kept;
      best = maximum(best, benefit);
    }
    const int cost = simt::group_sum<kLanes>(uncoded) - sum_before(benefit) - best + overhead + mode_cost;
    int winner = cheapest(team() == 0 ? cost : kMaxCost).lane;
    if constexpr (kSide == 4) {
      const int second = static_cast<int>(
          simt::warp_min(team() == 0 ? ~0U : static_cast<Word>(minimum(cost, kMaxCost)) << 5 | lane()) & 31);
      if (team() == 1) winner = second;
    }
    trial.won = (winner ^ lane()) < kLanes;
    trial.kept = !trial.won || lane() > winner ? 0 : lane() == winner ? kept : 4;
  }

  /// The sum over the trial's lower lanes. Three shuffles at once take little longer than one.
  static VPIPE_DEVICE int sum_before(int value) {
    int before = 0;
#pragma unroll
    for (int stride = 1; stride < kLanes; stride *= 4) {
      const int beside = simt::shuffle_xor(value, stride);
      const int pair = simt::shuffle_xor(value, 2 * stride) + simt::shuffle_xor(value, 3 * stride);
      before += ((lane() & stride) != 0 ? beside : 0) + ((lane() & 2 * stride) != 0 ? pair : 0);
      value += beside + pair;
    }
    return before;
  }

  /// Stores the winners, with no levels if they would take more than `room`. Returns what they take.
  VPIPE_DEVICE BitsQ2 reconstruct(const Place& place, Trial trial, BitsQ2 room) {
    BitsQ2 own_bits = 0;
    Word range = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (i >= trial.kept) trial.levels[i] = 0;
      if (i < trial.kept) own_bits += trial.bits_q2[i];
      // The 128 rounds all the block's results.
      const int scaled =
          (trial.levels[i] * scales_[i] + (i == 0 && part() == 0 ? 130 : 2)) >> 2;  // 8.5.12.1, 8.5.13
      if (trial.won)
        scratch_.transform.scaled[team()][basis_.raster[i] / kSide].values[basis_.raster[i] % kSide] = scaled;
      if (kSide == 8) range |= (scaled + 0x8000) | (absolute(trial.levels[i]) > kMaxLevel ? ~0 : 0);
    }
    if (trial.won) put_prediction(place, trial);
    BitsQ2 bits_q2 = simt::group_sum<32>(place.repeats ? 0 : own_bits);
    simt::sync_warp();
    int residual[kWords] = {};
    if (bits_q2 != 0 && any((range | scratch_.transform.inverse(residual)) > 0xffff))
      bits_q2 = kUnsendableBits;
    const bool fits = bits_q2 <= room;
    if (!place.repeats) add_residual(place, residual, fits);
    if (trial.won) {
      const Row8 pairs{{simt::permute(trial.levels[0], trial.levels[1], 0x5410),
                        simt::permute(trial.levels[2], trial.levels[3], 0x5410)}};
      *reinterpret_cast<Row8*>(&out_.levels[16 * place.block + 4 * part()]) = select(fits, pairs, Row8{});
    }
    simt::sync_warp();
    return fits ? bits_q2 : 0;
  }

  VPIPE_DEVICE void put_prediction(const Place& place, const Trial& trial) {
    word_at(&out_.tile.at(0, 4 * (place.column + part() % kWords), 4 * place.row + row())) = trial.prediction;
    const int i = kSide == 4 ? 0 : part() % 4;
    out_.modes[place.block + i] = trial.mode;
    out_.frontier.mode(place.column - place.row + i % 2 - i / 2) = static_cast<std::int8_t>(trial.mode);
  }

  VPIPE_DEVICE void add_residual(const Place& place, const int (&residual)[kWords], bool fits) {
    const int x = Transform::x();
#pragma unroll
    for (int i = 0; i < kWords; ++i) {
      const int y = Transform::y(i);
      Sample& sample = out_.tile.at(0, 4 * place.column + x, 4 * place.row + y);
      const int value = clip_sample(sample + (fits ? residual[i] >> 6 : 0));
      sample = value;
      if (x == kSide - 1 || y == kSide - 1)
        out_.frontier.sample(4 * (place.column - place.row) + x - y) = value;
    }
  }

  CodedBlocks& out_;
  BlockScratch<kSide>& scratch_;
  LaneBasis<kSide> basis_;
  Rounding rounding_;
  int shift_;
  int multipliers_[4];
  int scales_[4];  ///< They are four times those of 8.5.12.1, as in 8.5.13.
  int with_left_;
  int with_top_;
  int with_upper_right_;
};

}  // namespace vpipe::gpu::h264
