// The one list of a picture's stages. A round is a set of pictures of which none predicts from another.

#include "gpu/h264/encode_picture.hpp"

namespace vpipe::gpu::h264 {
namespace {

/// These stages need no reference picture.
void prepare(const SharedJobs& shared, const Pictures& pictures, Attempt attempt) {
  round_qps(shared.qps.gated(attempt));
  if (attempt == kFirstAttempt) filter_in_time(shared.sources);
  if (const auto gate = search_gate(attempt)) estimate_intra_cost(pictures.gated(*gate));
}

void choose_modes(const Pictures& pictures) {
  for (int search = 0; search < vpipe::h264::kMaxSearches; ++search) {
    choose_motion(pictures, search);
    try_candidates(pictures, search);
    sweep_motion(pictures, search);
  }
}

void code_macroblocks(const Pictures& pictures, Attempt attempt) {
  if (attempt >= kThirdAttempt) force_skips(pictures);
  force_refresh(pictures);
  code_inter(pictures);
  code_intra(pictures, Pass::all);
  tally_bins(pictures, Pass::recoded_keys);
  price_bins(pictures, Pass::recoded_keys);
  code_intra(pictures, Pass::recoded_keys);
  inherit_qp(pictures);
  tally_bins(pictures, Pass::all);
}

/// Each picture uses only one of the two entropy coders, and has no work in the other's stages.
void code_entropy(const Pictures& pictures) {
  binarise(pictures);
  write_cabac(pictures);
  write_cavlc(pictures);
  pack_cavlc(pictures);
  escape_slices(pictures);
}

}  // namespace

void write_slices(const Pictures& pictures) {
  derive_inter_syntax(pictures);
  code_entropy(pictures);
}

/// With rate control, a picture's QPs depend on the size of the one before, and it is coded again until it
/// fits. So all its stages run in its round. Without, there is one attempt, and whatever needs no reference
/// or is none runs once for the whole batch.
void encode_pictures(EncodeBatch& batch, const Pictures& all, bool starts) {
  const bool controls_rate = batch.controls_rate();
  if (starts) map_qps(batch.shared().sources);
  if (starts && !controls_rate) prepare(batch.shared(), all, kFirstAttempt);

  while (const auto round = batch.next_round()) {
    const SharedJobs shared = batch.shared(*round);
    const Pictures pictures = all.part(round->first, round->count);
    if (controls_rate && batch.attempt() == kFirstAttempt) plan_rate(shared.rates);
    for (Attempt attempt = batch.attempt(); attempt != kAccepted; attempt = batch.attempt_after(attempt)) {
      if (controls_rate) prepare(shared, pictures, attempt);
      if (const auto gate = search_gate(attempt)) choose_modes(pictures.gated(*gate));
      code_macroblocks(pictures.gated(attempt), attempt);
      if (!controls_rate) break;
      write_slices(pictures.gated(attempt));
      check_size(shared.rates.gated(attempt));
    }
    const Pictures accepted = controls_rate ? pictures.gated(kAccepted) : pictures;
    deblock(accepted);
    interpolate(accepted);
    price_bins(accepted, Pass::all);
  }
  if (controls_rate) return;

  // The leaves code their entropy in the memory in which the other pictures have just coded theirs.
  derive_inter_syntax(all);
  code_entropy(all.part(0, all.count - batch.leaves()));
  code_entropy(all.part(all.count - batch.leaves(), batch.leaves()));
}

}  // namespace vpipe::gpu::h264
