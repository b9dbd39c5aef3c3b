// Plans every intra macroblock at once, before its neighbours are coded: its size of prediction, and its
// likeliest modes.

#include "gpu/h264/intra/border.cuh"
#include "gpu/h264/intra/intra8x8_prediction.cuh"
#include "gpu/h264/intra/intra_tuning.hpp"
#include "gpu/h264/intra/stages.hpp"
#include "gpu/h264/residual/residual.cuh"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::h264 {
namespace {

/// Every call is warp-wide. This struct is its shared memory.
class IntraPlanner {
 public:
  VPIPE_DEVICE void run(const PictureJob& job, const MbPosition& pos) {
    const Block own = BlockPlace(lane()).load(job.source, pos);
    Border(job, pos, tile_).clear();
    if (half_warp() == 0) source_[lane()] = own;
    simt::sync_warp();
    const IntraPlan::Header header = any(is_forced_skip(job, pos.index))
                                         ? IntraPlan::Header{IntraSize::whole, WholePrediction::dc, true}
                                         : choose(job, pos, own);
    IntraPlan& plan = plan_of(job, pos.index);
    if (lane() == 0) plan.header = header;
    if (header.size != IntraSize::whole && half_warp() == 0)
      plan.shortlists[lane()] = shortlists_[header.size == IntraSize::blocks8x8 ? 1 : 0][lane()];
    simt::sync_warp();
  }

 private:
  /// From this QP on, no level of an 8x8 block passes `kMaxLevel`.
  static constexpr int kLeast8x8Qp = 4;
  /// From this QP on, no level at all does.
  static constexpr int kLeastEarlyQp = 12;

  VPIPE_DEVICE IntraPlan::Header choose(const PictureJob& job, const MbPosition& pos, const Block& own) {
    const int qp = simt::shuffle(qp_at(job, pos.index), 0);
    const ShareQ8 bit_price = simt::shuffle(gpu::bit_price(job, pos.index), 0);
    const ShareQ8 lambda = simt::shuffle(job.fidelity.intra_lambda, 0);
    const CostModel model(qp, bit_price);
    const Rounding rounding(lambda, bit_price);
    const Rounding floors(Fidelity().intra_lambda, bit_price);
    Residual residual(job, pos.index, true, lambda);
    const int block = lane() % kLumaBlocks;
    const WholePrediction::Choice whole =
        WholePrediction(tile_, pos, block).choose_luma(source_[block], model);
    // The chroma only has to show whether it is large.
    constexpr Word kGrey = repeat(128);
    residual.quantise(own, select(half_warp() == 0, whole.prediction, Block{{kGrey, kGrey, kGrey, kGrey}}));
    // CAVLC's size is known only once all of a macroblock is coded.
    const bool is_small = simt::group_sum<32>(residual.size()) <= kCabacLevelBits / 2;
    IntraPlan::Header header{IntraSize::whole, whole.mode, job.cabac && qp >= kLeastEarlyQp && is_small};
    // At the lowest QPs, 4x4 alone has no level that is too large to send.
    int least = any(half_warp() == 0 && residual.unsendable()) ? kMaxCost : residual.luma_cost();

    const bool splits = job.intra() || any(job.intra_estimates[pos.index].tries_4x4 != 0);
    const bool has_8x8 = job.transform_8x8 && qp >= kLeast8x8Qp;
    if (least < floors.price(kLeast8x8Bits) || !(splits || (has_8x8 && job.effort.every_intra_size)))
      return header;
    // Blocks that predicted from the source would seem better than they are, the small ones most of all.
    const Block coded = residual.reconstruct(whole.prediction);
    if (half_warp() == 0) tile_.put_luma(lane(), coded);
    simt::sync_warp();
    const auto consider = [&](IntraSize size, int cost) {
      if (cost < least) header.size = size;
      least = minimum(least, cost);
    };
    if (has_8x8) consider(IntraSize::blocks8x8, cost_as_8x8(pos, model, {qp, rounding}));
    if (!has_8x8 || (splits && job.effort.intra_4x4 && least >= floors.price(kLeast4x4Bits)))
      consider(IntraSize::blocks4x4, cost_as_4x4(pos, model, {qp, rounding}));
    return header;
  }

  struct Likeliest {
    int mode;
    BitsQ2 bits_q2;
  };

  /// Each half of the warp takes every other mode of every block.
  template <int kSide>
  VPIPE_DEVICE void price_modes(const Intra4x4Block& first, const Edge<kSide>& edge,
                                const EdgeIndices<kSide>& indices, const CostModel& model) {
    constexpr int kParts = kSide * kSide / 16;
    constexpr int kMostCost = (1 << 26) - 1;
    const int block = lane() % kLumaBlocks;
    const Block own = source_[block];
#pragma unroll 1
    for (int even = 0; even < kIntraModes; even += 2) {
      const int mode = minimum(even + half_warp(), kIntraModes - 1);
      const int cost =
          simt::group_sum<kParts>(model.coded_cost(own, edge.predict(indices.of(mode, block % kParts))));
      keys_[mode][block] =
          first.allows(mode) ? minimum(cost, kMostCost) << 4 | mode : kMostCost << 4 | kIntra4x4Dc;
    }
    simt::sync_warp();
  }

  /// Writes the shortlists. Returns the mode that this lane's block takes if its neighbours take their
  /// cheapest.
  template <int kSide>
  VPIPE_DEVICE Likeliest rank_modes(const CostModel& model) {
    constexpr int kLast = kTrials<kSide> - 1;
    const int block = lane() % kLumaBlocks;
    int best[kLast + 1];
#pragma unroll
    for (int& key : best) key = INT32_MAX;
#pragma unroll
    for (const auto& of_mode : keys_) {
      int key = of_mode[block];
#pragma unroll
      for (int& held : best) {
        const int lower = minimum(held, key);
        key = maximum(held, key);
        held = lower;
      }
    }
    const int saving = model.price(kPlannedOtherBits - kPlannedPredictedBits);
    Shortlist list{};
#pragma unroll
    for (int i = 0; i <= kLast; ++i) list.modes |= (best[i] & 15) << 4 * i;
#pragma unroll
    for (int mode = 0; mode < kIntraModes; ++mode) {
      const int key = keys_[mode][block];
      if (key > best[kLast - 1] && (key - best[kLast]) >> 4 <= model.price(kFollowBits))
        list.if_predicted |= 1 << mode;
    }
    const int column = block_column(block);
    const int row = block_row(block);
    shortlists_[kSide / 8][block] = list;
    const int predicted = minimum(simt::shuffle(best[0] & 15, block_at(maximum(column - kSide / 4, 0), row)),
                                  simt::shuffle(best[0] & 15, block_at(column, maximum(row - kSide / 4, 0))));
    const int key = keys_[predicted][block];
    const bool follows = (key - best[0]) >> 4 <= saving;
    simt::sync_warp();
    return {(follows ? key : best[0]) & 15, follows ? kPlannedPredictedBits : kPlannedOtherBits};
  }

  VPIPE_DEVICE int cost_as_8x8(const MbPosition& pos, const CostModel& model, const Quantiser8x8& quantiser) {
#pragma unroll
    for (int quadrant = 0; quadrant < 4; ++quadrant) edges8x8_[quadrant].fill(tile_, {pos, 4 * quadrant});
    price_modes<8>({pos, 4 * lane_quadrant()}, edges8x8_[lane_quadrant()], kEdgeIndices8x8, model);
    const Likeliest own = shuffle(rank_modes<8>(model), lane() / 8 * 4);
    const int y = lane() % 8;
    const Block* pair = &source_[lane() / 4 * 2];
    const RdCost rd = transform_.quantise({{pair[0].rows[y % 4], pair[1].rows[y % 4]}},
                                          edges8x8_[lane() / 8].predict_row(own.mode, y), quantiser,
                                          quantiser.price(kIntraBlock8x8Bits));
    const int cost = simt::group_sum<32>(y == 0 ? rd.uncoded - rd.benefit + quantiser.price(own.bits_q2) : 0);
    return (cost >> 8) * kPlanned8x8Share + quantiser.price(kPlanned8x8Bits);
  }

  VPIPE_DEVICE int cost_as_4x4(const MbPosition& pos, const CostModel& model, const Quantiser& quantiser) {
    const Intra4x4Block block(pos, lane() % kLumaBlocks);
    Edge4x4& edge = edges4x4_[block.index];
    for (int i = half_warp(); i <= Edge4x4::kDc; i += 2) edge.fill(tile_, block, i);
    simt::sync_warp();
    price_modes<4>(block, edge, kEdgeIndices4x4, model);
    const Likeliest own = rank_modes<4>(model);
    Coefficients w;
    Coefficients levels;
    forward_transform(source_[block.index], edge.predict(kEdgeIndices4x4.of(own.mode, 0)), w);
    const RdCost rd = quantiser.quantise(w, levels);
    const int cost =
        simt::group_sum<32>(half_warp() == 0 ? rd.uncoded - rd.benefit + quantiser.price(own.bits_q2) : 0);
    return (cost >> 8) * kPlanned4x4Share + quantiser.price(kPlanned4x4Bits);
  }

  alignas(16) Block source_[kLumaBlocks];
  IntraTile tile_;
  Shortlist shortlists_[2][kLumaBlocks];  ///< For 4x4 and for 8x8.
  Edge8x8 edges8x8_[4];
  Edge4x4 edges4x4_[kLumaBlocks];
  int keys_[kIntraModes][kLumaBlocks];  ///< A key is a cost above four bits for its mode.
  Transform8x8 transform_;
};

struct PlanIntra {
  static constexpr int kThreads = 32 * kWarpsPerBlock;
  static constexpr int kMinBlocks = 6;
  using Shared = IntraPlanner[kWarpsPerBlock];

  /// In a P or B picture there is a warp for as many macroblocks as are usually intra.
  [[nodiscard]] constexpr int blocks(const PictureJob& job) const {
    if (!takes_part(job, pass)) return 0;
    const int each = job.intra() ? 1 : job.type == PictureType::p ? 4 : 12;
    return divide_up(job.size.macroblocks(), kWarpsPerBlock * each);
  }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& shared) const {
    const int count = *simt::global(job.wavefront.count());
    const int own = uniform_warp();
    for (int i = kWarpsPerBlock * block + own; i < count; i += kWarpsPerBlock * blocks(job)) {
      // A key picture's neighbours share their cache lines in raster order.
      const int index = job.intra() ? i : simt::global(job.wavefront.order())[i];
      shared[own].run(job, MbPosition::at(index, job));
    }
  }

  Pass pass;
};

}  // namespace

void plan_intra(const Pictures& pictures, Pass pass) {
  launch(PlanIntra{pass}, &StageTimes::decide_us, pictures);
}

}  // namespace vpipe::gpu::h264
