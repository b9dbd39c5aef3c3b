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
    sweep_motion(pictures, search);
  }
}

void code_macroblocks(const Pictures& pictures, Attempt attempt) {
  if (attempt >= kThirdAttempt) force_skips(pictures);
  force_refresh(pictures);
  code_inter(pictures);
  code_intra(pictures);
  inherit_qp(pictures);
}

}  // namespace

/// Each picture uses only one of the two entropy coders, and has no work in the other's stages.
void write_slices(const Pictures& pictures) {
  derive_inter_syntax(pictures);
  binarise(pictures);
  write_cabac(pictures);
  write_cavlc(pictures);
  pack_cavlc(pictures);
  escape_slices(pictures);
}

/// With rate control, a picture's QPs depend on the size of the one before, and it is coded again until it
/// fits. So all its stages run in its round. Without, there is one attempt, and whatever no later picture
/// waits for runs once for the whole batch, beside the rounds.
void encode_pictures(EncodeBatch& batch, const Pictures& all) {
  const bool controls_rate = batch.controls_rate();
  map_qps(batch.shared().sources);
  if (!controls_rate) prepare(batch.shared(), all, kFirstAttempt);

  for (const Round& round : batch.rounds()) {
    const SharedJobs shared = batch.start(round);
    const Pictures pictures = batch.in_round(all, round);
    if (controls_rate) plan_rate(shared.rates);
    for (Attempt attempt = kFirstAttempt; attempt != kAccepted;
         attempt = next_attempt(shared.rates, attempt)) {
      if (controls_rate) prepare(shared, pictures, attempt);
      if (const auto gate = search_gate(attempt)) choose_modes(pictures.gated(*gate));
      code_macroblocks(pictures.gated(attempt), attempt);
      if (!controls_rate) break;
      write_slices(pictures.gated(attempt));
      check_size(shared.rates.gated(attempt));
    }
    if (!controls_rate && batch.is_last(round)) write_slices(all.on(batch.fork_side_stream()));
    deblock(pictures);
    interpolate(pictures);
  }
}

}  // namespace vpipe::gpu::h264
