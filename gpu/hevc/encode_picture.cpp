// The one list of a picture's stages. A round is a set of pictures of which none predicts from another.

#include "gpu/hevc/encode_picture.hpp"

namespace vpipe::gpu::hevc {
namespace {

/// These stages need no reference picture.
void prepare(const SharedJobs& shared, Attempt attempt) {
  round_qps(shared.qps.gated(attempt));
  if (attempt == kFirstAttempt) filter_in_time(shared.sources);
}

void choose_motion(const Pictures& pictures) {
  search_motion(pictures);
  share_motion(pictures);
  choose_units(pictures);
}

void code_units(const Pictures& pictures) {
  price_bins(pictures);
  code_inter(pictures);
  for (const Pass pass : {Pass::all, Pass::replanned_keys}) {
    plan_intra(pictures, pass);
    order_intra(pictures, pass);
    code_intra(pictures, pass);
  }
  derive_inter_syntax(pictures);
}

/// The slice carries SAO's offsets, so the filters are chosen before it is written.
void choose_filters(const Pictures& pictures) {
  predict_qps(pictures);
  deblock(pictures);
  choose_offsets(pictures);
}

void write_slice(const Pictures& pictures) {
  binarise(pictures);
  write_cabac(pictures);
}

}  // namespace

/// With rate control, a picture's QPs depend on the size of the one before, and it is coded again until it
/// fits. Without, there is one attempt, and the whole batch is prepared at once.
void encode_pictures(EncodeBatch& batch, const Pictures& all, bool starts) {
  const bool controls_rate = batch.controls_rate();
  if (starts) map_qps(batch.shared().sources);
  if (starts && !controls_rate) prepare(batch.shared(), kFirstAttempt);
  while (const auto round = batch.next_round()) {
    const SharedJobs shared = batch.shared(*round);
    const Pictures pictures = all.part(round->first, round->count);
    if (controls_rate && batch.attempt() == kFirstAttempt) plan_rate(shared.rates);
    for (Attempt attempt = batch.attempt(); attempt != kAccepted; attempt = batch.attempt_after(attempt)) {
      if (controls_rate) prepare(shared, attempt);
      if (const auto gate = search_gate(attempt)) choose_motion(pictures.gated(*gate));
      code_units(pictures.gated(attempt));
      choose_filters(pictures.gated(attempt));
      if (!controls_rate) break;
      write_slice(pictures.gated(attempt));
      check_size(shared.rates.gated(attempt));
    }
    finish_picture(controls_rate ? pictures.gated(kAccepted) : pictures);
    if (controls_rate) continue;
    batch.release_references();
    write_slice(pictures);
  }
}

}  // namespace vpipe::gpu::hevc
