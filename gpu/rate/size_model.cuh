#pragma once

// A picture's bits are its complexity times a factor that is learnt, and halve as its QP rises by a fixed
// step.

#include "common/samples.cuh"
#include "fixed_point.hpp"
#include "rate/rate.hpp"
#include "rate/tuning.hpp"

namespace vpipe::gpu {

inline constexpr int kModelQp = 256 * 26;

using Bits = std::int64_t;

constexpr Bits smaller(Bits a, Bits b) {
  return a < b ? a : b;
}
constexpr Bits larger(Bits a, Bits b) {
  return a > b ? a : b;
}
constexpr Bits share_of(Bits bits, int share) {
  return bits * share >> 8;
}

class SizeModel {
 public:
  VPIPE_DEVICE SizeModel(const RateJob& job, Accounts& accounts)
      : target_(job.target), forecast_(job.forecast), accounts_(accounts) {}

  /// What takes `bits` would take at a QP that is `rise` higher.
  VPIPE_DEVICE Bits raised(Bits bits, int rise) const {
    return times_power_of_2(bits, -256 * rise / kQpPerDoubling);
  }

  /// By how much the QP has to rise for `from` to become `to`.
  VPIPE_DEVICE int rise_between(Bits from, Bits to) const {
    return (wide_log2_in_256ths(larger(from, 1)) - wide_log2_in_256ths(larger(to, 1))) * kQpPerDoubling / 256;
  }

  /// The group's anchor, if its mean QP is `qp`.
  VPIPE_DEVICE Bits anchor_bits(int qp) const {
    return forecast_.own.anchors == 0 ? key_bits(forecast_.own.complexity, qp)
                                      : change_bits(qp) + refinement_bits(qp);
  }

  // These two are for a shift of 0.

  VPIPE_DEVICE Bits anchors_bits(const Stretch& stretch) const {
    return stretch.anchors == 0 ? key_bits(stretch.complexity, target_.qp + accounts_.key_offset)
                                : unshifted(accounts_.anchors, kLevelBits, stretch.complexity);
  }

  VPIPE_DEVICE Bits b_bits(int complexity) const {
    return unshifted(accounts_.b_pictures, kBBits, complexity);
  }

  VPIPE_DEVICE void learn_anchor(const LedgerEntry& entry) const {
    const int planned_qp = entry.qp - entry.shift;
    const int qp = planned_qp + entry.last.shift;
    if (forecast_.own.anchors == 0) {
      learn(accounts_.key, kKeyForgetting, entry.complexity, entry.last.bits, key_equivalent(qp));
      accounts_.refined_qp = entry.holds_rest ? kTopQp : qp;
      for (Predictor* stale :
           {&accounts_.anchor, &accounts_.refinement, &accounts_.anchors, &accounts_.b_pictures})
        *stale = {stale->bits / 4, stale->load / 4};
      return;
    }
    for (const Trial& trial : {entry.too_large, entry.fitting}) {
      if (trial.bits != 0) learn_trial(planned_qp + trial.shift, trial.bits);
    }
    const int pictures = forecast_.own.pictures;
    learn(accounts_.anchors, 256 * pictures / (pictures + kMemoryPictures), entry.complexity, entry.last.bits,
          target_.qp + entry.last.shift);
    // What moves is coded anew at this QP; the rest keeps its quality unless this is finer.
    const int renewed = minimum(512 * entry.complexity / forecast_.intra_complexity, 256);
    const int refined = accounts_.refined_qp;
    accounts_.refined_qp = minimum(qp, refined + ((qp - refined) * renewed >> 8));
  }

  VPIPE_DEVICE void learn_b(const LedgerEntry& entry) const {
    learn(accounts_.b_pictures, 256 / kMemoryPictures, entry.complexity, entry.last.bits,
          target_.qp + entry.last.shift);
  }

 private:
  /// A key picture's bits follow its QP less steeply. This is the QP at which the others' slope gives them.
  VPIPE_DEVICE int key_equivalent(int qp) const { return kModelQp + ((qp - kModelQp) * kKeySlopeShare >> 8); }

  VPIPE_DEVICE Bits key_bits(int complexity, int qp) const {
    return predict(accounts_.key, kKeyBits, complexity, key_equivalent(qp));
  }

  VPIPE_DEVICE Bits change_bits(int qp) const {
    const int usual = kAnchorBits * 3 / (minimum(forecast_.own.pictures, 7) + 2);  // Changes do not add up.
    return predict(accounts_.anchor, usual, forecast_.own.complexity, qp);
  }

  /// A QP under the references' pays for their error too, however still the picture is.
  VPIPE_DEVICE int unrefined(int qp) const {
    const int intra = forecast_.intra_complexity;
    return intra - static_cast<int>(raised(intra, maximum(accounts_.refined_qp - qp, 0)));
  }

  VPIPE_DEVICE Bits refinement_bits(int qp) const {
    return predict(accounts_.refinement, kRefinementBits, unrefined(qp), qp);
  }

  /// Each of the two parts gets its share of the surprise.
  VPIPE_DEVICE void learn_trial(int qp, int bits) const {
    const Bits change = change_bits(qp) + 1;
    const auto for_change = static_cast<int>(bits * (256 * change / (change + refinement_bits(qp))) >> 8);
    learn(accounts_.anchor, kAnchorForgetting, forecast_.own.complexity, for_change, qp);
    if (unrefined(qp) > 0)
      learn(accounts_.refinement, kRefinementForgetting, unrefined(qp), bits - for_change, qp);
  }

  /// The QP is counted into the complexity rather than the bits, so that pictures weigh by what they took.
  VPIPE_DEVICE Bits load_of(int complexity, int qp) const {
    return raised(kScale * complexity, qp - kModelQp);
  }

  /// Where it has seen less load than this, `usual` counts too: a macroblock's bits at `kModelQp` and a
  /// complexity of 4096.
  VPIPE_DEVICE Bits predict(const Predictor& predictor, int usual, int complexity, int qp) const {
    const Bits load = load_of(complexity, qp);
    const Bits unseen = larger(load - predictor.load, 0) / 2 + 1;
    const Bits bits = predictor.bits + unseen * usual / kScale * target_.macroblocks / 4096;
    return bits * ((load << 16) / (predictor.load + unseen)) >> 16;
  }

  /// It is asked at the last group's shift, where it knows most.
  VPIPE_DEVICE Bits unshifted(const Predictor& predictor, int usual, int complexity) const {
    return raised(predict(predictor, usual, complexity, target_.qp + accounts_.shift), -accounts_.shift);
  }

  VPIPE_DEVICE void learn(Predictor& predictor, int forgotten, int complexity, int bits, int qp) const {
    predictor.bits += bits - share_of(predictor.bits, forgotten);
    predictor.load += load_of(complexity, qp) - share_of(predictor.load, forgotten);
  }

  static constexpr Bits kScale = 256;  // Keeps a still picture's load exact enough.

  const RateTarget& target_;
  const Forecast& forecast_;
  Accounts& accounts_;
};

}  // namespace vpipe::gpu
