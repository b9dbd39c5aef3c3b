#pragma once

// The size model: a picture's bits are its complexity times a factor that is learnt, and they halve each time
// its QP rises by a fixed step. Key pictures have a factor and a step of their own.

#include "gpu/ratecontrol/stages.hpp"
#include "gpu/ratecontrol/tuning.hpp"
#include "gpu/warp/samples.cuh"
#include "src/base/fixed_point.hpp"

namespace vpipe::gpu {

/// The factors are stated at this QP.
inline constexpr QpQ8 kModelQp = 256 * 26;

using Bits = std::int64_t;

constexpr Bits smaller(Bits a, Bits b) {
  return a < b ? a : b;
}
constexpr Bits larger(Bits a, Bits b) {
  return a > b ? a : b;
}
constexpr Bits share_of(Bits bits, ShareQ8 share) {
  return bits * share >> 8;
}

class SizeModel {
 public:
  VPIPE_DEVICE SizeModel(const RateJob& job, StreamRate& stream)
      : target_(job.target), forecast_(job.forecast), stream_(stream) {}

  /// What a picture of `bits` would take at a QP that is `rise` higher.
  VPIPE_DEVICE Bits raised(Bits bits, QpQ8 rise) const {
    return times_power_of_2(bits, -256 * rise / kQpPerDoubling);
  }

  /// By how much the QP has to rise for `from` to become `to`.
  VPIPE_DEVICE QpQ8 rise_between(Bits from, Bits to) const {
    return (wide_log2_in_256ths(larger(from, 1)) - wide_log2_in_256ths(larger(to, 1))) * kQpPerDoubling / 256;
  }

  /// The rise in QP that halves the bits, measured by two attempts at one picture. It is `initial` if they
  /// are too close to tell.
  VPIPE_DEVICE static QpQ8 qp_per_doubling(const Trial& a, const Trial& b, QpQ8 initial) {
    const int doublings_q8 = wide_log2_in_256ths(larger(a.bits, 1)) - wide_log2_in_256ths(larger(b.bits, 1));
    const QpQ8 rise = b.shift - a.shift;
    if (a.bits == 0 || absolute(rise) < 256 * 3 / 2) return initial;
    return doublings_q8 * rise <= 0
               ? kMostQpPerDoubling
               : clamp(256 * rise / doublings_q8, kLeastQpPerDoubling, kMostQpPerDoubling);
  }

  VPIPE_DEVICE QpQ8 key_qp_per_doubling() const { return kKeyQpPerDoubling + stream_.key.flattening; }

  /// Like `raised`, but with a key picture's slope.
  VPIPE_DEVICE Bits key_raised(Bits bits, QpQ8 rise) const {
    return times_power_of_2(bits, -256 * rise / key_qp_per_doubling());
  }

  /// Scales the last key picture's size. For complexity beyond that picture's, the default factor counts too.
  VPIPE_DEVICE Bits key_bits(ComplexityQ4 complexity, QpQ8 qp) const {
    const KeySample& key = stream_.key;
    const int unseen = maximum(complexity - key.complexity, 0) / 2 + 1;
    const Bits initial = times_power_of_2(Bits{unseen} * kKeyBits * target_.macroblocks / 4096,
                                          256 * (kModelQp - qp) / kKeyQpPerDoubling);
    constexpr Bits kMost = Bits{1} << 36;  // No picture comes near this, and products with it still fit.
    return smaller(key_raised(key.bits, qp - key.qp) + initial, kMost) * complexity /
           (key.complexity + unseen);
  }

  /// The mean QP of a later key picture at the last mini-GOP's shift.
  VPIPE_DEVICE QpQ8 later_key_qp() const { return target_.qp + stream_.key_offset + stream_.shift; }

  /// The bits of the mini-GOP's anchor, if its mean QP is `qp`.
  VPIPE_DEVICE Bits anchor_bits(QpQ8 qp) const {
    return forecast_.mini_gop.anchors == 0 ? key_bits(forecast_.mini_gop.complexity, qp)
                                           : change_bits(qp) + refinement_bits(qp) + band_bits(qp);
  }

  VPIPE_DEVICE Bits unshifted_anchor_bits(ComplexityQ4 complexity) const {
    return unshifted(stream_.anchors, kLaterAnchorBits, complexity);
  }

  VPIPE_DEVICE Bits unshifted_b_bits(ComplexityQ4 complexity) const {
    return unshifted(stream_.b_pictures, kBBits, complexity);
  }

  /// Learns from an attempt that coded all of a key picture, and from the one `before` it, if there was any.
  VPIPE_DEVICE void learn_key(const PictureRate& picture, const Trial& before) const {
    KeySample& key = stream_.key;
    const QpQ8 slope = qp_per_doubling(before, picture.last, key_qp_per_doubling());
    key = {picture.last.bits, picture.planned_qp + picture.last.shift, picture.complexity,
           slope - kKeyQpPerDoubling};
  }

  VPIPE_DEVICE void learn_anchor(const PictureRate& picture) const {
    const QpQ8 planned_qp = picture.planned_qp;
    const QpQ8 qp = planned_qp + picture.last.shift;
    if (forecast_.mini_gop.anchors == 0) {
      stream_.key.flattening = stream_.key.flattening * 3 / 4;
      stream_.refined_qp = picture.skips_rest ? kTopQp : qp;
      for (Predictor* stale : {&stream_.change, &stream_.refinement, &stream_.anchors, &stream_.b_pictures})
        *stale = {stale->bits / 4, stale->load / 4};
      return;
    }
    const ShareQ8 band_share = band_share_at(qp);
    const auto beside_band = [&](int bits) { return bits - static_cast<int>(share_of(bits, band_share)); };
    if (band_share > 0) learn_band(picture.last.bits, qp, band_share);
    for (const Trial& trial : {picture.too_large, picture.fitting}) {
      if (trial.bits != 0) learn_trial(planned_qp + trial.shift, beside_band(trial.bits));
    }
    if (forecast_.still && band_share == 0) follow_refinement(picture.last.bits, qp);
    const int pictures = forecast_.mini_gop.pictures;
    const int bits = lasting(beside_band(picture.last.bits), qp);
    // Pictures weigh by what they took, so after a needless rise in QP they would hardly count.
    const bool misled =
        picture.last.shift > stream_.shift + kQpStep / 2 && 4 * Bits{picture.last.bits} < picture.estimate;
    learn(stream_.anchors, misled ? 192 : 256 * pictures / (pictures + kMemoryPictures), picture.complexity,
          bits, target_.qp + picture.last.shift);
    // What moves is coded anew at this QP; the rest keeps its quality unless this is finer.
    const ShareQ8 renewed = minimum(
        (512 * picture.complexity + 256 * forecast_.band_complexity) / forecast_.intra_complexity, 256);
    const QpQ8 refined = stream_.refined_qp;
    stream_.refined_qp = minimum(qp, refined + ((qp - refined) * renewed >> 8));
  }

  VPIPE_DEVICE void learn_b(const PictureRate& picture) const {
    learn(stream_.b_pictures, 256 / kMemoryPictures, picture.complexity, picture.last.bits,
          target_.qp + picture.last.shift);
  }

 private:
  /// The default factor for an anchor's changes. It falls as the mini-GOP grows, because the changes of its
  /// frames do not add up.
  VPIPE_DEVICE int default_change_factor() const {
    return kAnchorBits * 3 / (minimum(forecast_.mini_gop.pictures, 7) + 2);
  }

  VPIPE_DEVICE Bits change_bits(QpQ8 qp) const {
    return predict(stream_.change, default_change_factor(), forecast_.mini_gop.complexity, qp);
  }

  /// The part of an anchor's bits that later ones will need too. A still picture is refined only once.
  VPIPE_DEVICE int lasting(int bits, QpQ8 qp) const {
    constexpr int kHardestChange = 4;  // Times the usual.
    if (!forecast_.still) return bits;
    return static_cast<int>(smaller(
        bits, predict({}, kHardestChange * default_change_factor(), forecast_.mini_gop.complexity, qp)));
  }

  /// Intra refresh's band is priced as part of a key picture.
  VPIPE_DEVICE Bits band_bits(QpQ8 qp) const {
    return forecast_.band_complexity == 0 ? 0 : key_bits(forecast_.band_complexity, qp + kBandQpOffset);
  }

  VPIPE_DEVICE ShareQ8 band_share_at(QpQ8 qp) const {
    return forecast_.band_complexity == 0 ? 0 : static_cast<int>(256 * band_bits(qp) / (anchor_bits(qp) + 1));
  }

  /// Moves the `KeySample` to this QP and complexity, and a quarter of the way to the size that the band
  /// implies.
  VPIPE_DEVICE void learn_band(int bits, QpQ8 qp, ShareQ8 share) const {
    const Bits expected = key_bits(forecast_.intra_complexity, qp + kBandQpOffset);
    const Bits found = share_of(bits, share) * forecast_.intra_complexity / forecast_.band_complexity;
    stream_.key = {
        static_cast<int>(smaller((3 * expected + smaller(found, 4 * expected + 64)) / 4, INT32_MAX)),
        qp + kBandQpOffset, forecast_.intra_complexity, stream_.key.flattening};
  }

  /// A still picture, refined to some QP, has taken about what a key picture would at that QP.
  VPIPE_DEVICE void follow_refinement(int bits, QpQ8 qp) const {
    KeySample& key = stream_.key;
    if (qp > key.qp) return;
    // Any bits past this limit cannot have gone into refining.
    const Bits most = 2 * key_raised(key.bits, qp - key.qp - 256) - key.bits;
    const Bits added = Bits{bits - lasting(bits, qp)} * key.complexity / forecast_.intra_complexity;
    if (qp == key.qp && added < key.bits / 64) return;
    key.bits = static_cast<int>(smaller(key.bits + smaller(added, most), INT32_MAX / 2));
    key.qp = qp;
  }

  /// The complexity that is left to refine at `qp`. A QP under the references' pays for their error too,
  /// however still the picture is.
  VPIPE_DEVICE ComplexityQ4 unrefined(QpQ8 qp) const {
    const int intra = forecast_.intra_complexity;
    return intra - static_cast<int>(raised(intra, maximum(stream_.refined_qp - qp, 0)));
  }

  VPIPE_DEVICE Bits refinement_bits(QpQ8 qp) const {
    return predict(stream_.refinement, kRefinementBits, unrefined(qp), qp);
  }

  /// The predictors of change and of refinement share the bits as they shared the estimate.
  VPIPE_DEVICE void learn_trial(QpQ8 qp, int bits) const {
    const Bits change = change_bits(qp) + 1;
    const auto for_change =
        lasting(static_cast<int>(bits * (256 * change / (change + refinement_bits(qp))) >> 8), qp);
    learn(stream_.change, kAnchorForgetting, forecast_.mini_gop.complexity, for_change, qp);
    if (unrefined(qp) > 0)
      learn(stream_.refinement, kRefinementForgetting, unrefined(qp), bits - for_change, qp);
  }

  /// The QP is counted into the complexity rather than the bits, so that pictures weigh by what they took.
  VPIPE_DEVICE Bits load_of(ComplexityQ4 complexity, QpQ8 qp) const {
    return raised(kScale * complexity, qp - kModelQp);
  }

  /// `initial` is the default factor, such as `kAnchorBits`. It counts for the load beyond what the predictor
  /// has seen.
  VPIPE_DEVICE Bits predict(const Predictor& predictor, int initial, ComplexityQ4 complexity, QpQ8 qp) const {
    const Bits load = load_of(complexity, qp);
    const Bits unseen = larger(load - predictor.load, 0) / 2 + 1;
    const Bits bits = predictor.bits + unseen * initial / kScale * target_.macroblocks / 4096;
    return bits * ((load << 16) / (predictor.load + unseen)) >> 16;
  }

  /// The bits at a shift of 0. The predictor is asked at the last mini-GOP's shift, where it knows most.
  VPIPE_DEVICE Bits unshifted(const Predictor& predictor, int initial, ComplexityQ4 complexity) const {
    return raised(predict(predictor, initial, complexity, target_.qp + stream_.shift), -stream_.shift);
  }

  VPIPE_DEVICE void learn(Predictor& predictor, ShareQ8 forgotten, ComplexityQ4 complexity, int bits,
                          QpQ8 qp) const {
    predictor.bits += bits - share_of(predictor.bits, forgotten);
    predictor.load += load_of(complexity, qp) - share_of(predictor.load, forgotten);
  }

  static constexpr Bits kScale = 256;  // This keeps a still picture's load exact enough.

  const RateTarget& target_;
  const Forecast& forecast_;
  StreamRate& stream_;
};

}  // namespace vpipe::gpu
