#include "src/pipeline/schedule.hpp"

#include <bit>
#include <utility>

#include "src/pipeline/backend.hpp"
#include "src/rate/rate_change.hpp"

namespace vpipe {

Schedule::Schedule(const VideoFormat& format, const Settings& settings, const Rings& rings, Syntax& syntax,
                   Shard* shard)
    : format_(format),
      settings_(settings),
      added_rates_(bitrates_of(settings)),
      closed_rates_(added_rates_),
      tools_(settings),
      rings_(rings),
      syntax_(syntax),
      shard_(shard),
      planner_(format, settings, syntax),
      entries_(rings.frames),
      order_(rings.frames) {
  limit_key_distance(settings);
  if (tools_.rate_control() != RateControl::none) forecaster_.emplace(format, settings, syntax);
}

void Schedule::limit_key_distance(const Settings& settings) {
  if (tools_.vbv)
    planner_.set_key_distance(VbvLimits(format_, settings, syntax_.fallback_bits()).key_distance());
}

void Schedule::add(const Completion& analysis, const FrameStats& found) {
  const Input& input = *analysis.task.input;
  const CostSums& costs = analysis.costs.value();
  entry_of(input.number) = {&input, costs};
  flush(input.flushed_packets);
  if (std::exchange(added_rates_, input.rates) != input.rates)
    limit_key_distance(with_bitrates(settings_, input.rates));
  times_.add(input.frame.pts);
  if (input.lost_frames > 0) planner_.lose(input.lost_frames);
  const bool forces_idr =
      input.forces_idr || found.starts_clip || (shard_ != nullptr && shard_->starts_chunk(input.number));
  planner_.add(found.scene_cut == true, forces_idr, stillness_.next(costs), *analysis.b_adapt_costs,
               analysis.grid);
  while (planner_.ready()) plan_mini_gop();
  if (tools_.most_waiting) flush(input.number + 1 - tools_.delay());
  if (shard_ == nullptr || !shard_->ends_chunk(input.number)) return;
  flush(input.number + 1);  // An IDR picture comes next, which no look-ahead passes, so this costs nothing.
  shard_->close_chunk(input.number);
}

void Schedule::flush(std::int64_t packets) {
  // The frames that are not asked for keep waiting, because they may still get a longer mini-GOP.
  while (planned_ < packets && !planner_.empty()) plan_mini_gop();
  while (closed_ < std::min(packets, planned_)) close_window(true, packets == kAllPackets);
}

void Schedule::plan_mini_gop() {
  for (const PicturePlan& picture : planner_.take()) {
    Entry& entry = entry_of(picture.frame);
    entry.plan.picture = picture;
    entry.plan.dts = times_.take(picture.coded - tools_.layers());
    entry.plan.standard = syntax_.name();
    entry.plan.rate_control = tools_.rate_control();
    entry.plan.follows = picture.is_anchor() && !(picture.idr() && rings_.overlaps_gops);
    if (forecaster_) forecaster_->add(picture, entry.plan.dts, entry.costs);
    if (shard_ != nullptr) shard_->count(picture);
    order_[planned_++ % order_.size()] = &entry;
  }
  if (!tools_.has_look_ahead) look_ahead_issued_ = look_ahead_done_ = planned_;
  while (closed_ < planned_ && close_window(false, false)) {
  }
}

void Schedule::forecast_mini_gop(bool ends) {
  Entry& anchor = coded(closed_);
  if (std::exchange(closed_rates_, anchor.input->rates) != anchor.input->rates)
    forecaster_->change_rates(with_bitrates(settings_, anchor.input->rates));
  anchor.plan.forecast = forecaster_->take(ends);
  for (int i = 0; i < anchor.plan.picture.mini_gop_size; ++i)
    coded(closed_ + i).plan.target = forecaster_->target();
}

/// Settles which later frames the first open mini-GOP takes into account. Unless it is to close `early`, it
/// returns false while later mini-GOPs could still lengthen that window. `ends` says that no frame follows.
bool Schedule::close_window(bool early, bool ends) {
  PicturePlan& anchor = coded(closed_).plan.picture;
  // MB-tree stops at the next IDR picture. Rate control looks past it, because those frames draw on the same
  // bits.
  if (forecaster_ && !early && planned_ < closed_ + anchor.mini_gop_size + tools_.look_ahead_frames)
    return false;
  std::uint64_t later = 0;
  const PicturePlan* last = &anchor;
  std::int64_t next = closed_ + anchor.mini_gop_size;
  while (static_cast<int>(std::bit_width(later)) < tools_.look_ahead_frames) {
    if (next == planned_ && !early) return false;
    if (next == planned_ || coded(next).plan.picture.idr()) break;
    last = &coded(next).plan.picture;
    later |= std::uint64_t{1} << (last->frame - anchor.frame - 1);
    next += last->mini_gop_size;
  }
  anchor.later_anchors = later;
  if (!last->idr() && (next == planned_ ? !ends : !coded(next).plan.picture.idr())) {
    const int unseen = std::min(tools_.mb_tree_frames - static_cast<int>(std::bit_width(later)),
                                tools_.idr_period - last->frames_since_idr - 1);
    anchor.unseen_anchors = std::max(unseen, 0) / last->mini_gop_size;
  }
  if (forecaster_) forecast_mini_gop(ends);
  closed_ += anchor.mini_gop_size;
  return true;
}

/// Whether the next mini-GOP has all that it depends on, and memory to be encoded in. Its references need not
/// be finished, because the backend orders the work on the device.
bool Schedule::can_encode(std::int64_t released) const {
  if (encode_issued_ == closed_) return false;
  const Plan& anchor = coded(encode_issued_).plan;
  const std::int64_t end = encode_issued_ + anchor.picture.mini_gop_size;

  // MB-tree reads what the look-ahead has propagated from every frame of the window, up to its last anchor.
  if (look_ahead_done_ < end + static_cast<int>(std::bit_width(anchor.picture.later_anchors))) return false;
  // Rate control reads the sizes of the pictures before `settled`. Anchors follow each other on the device,
  // but B pictures run beside later anchors, so the host has to see them finish.
  if (tools_.bframes > 0 && delivered_ < anchor.forecast.settled) return false;
  // An IDR picture's header depends on how many came before it, in the chunks that other GPUs plan.
  if (shard_ != nullptr && !shard_->can_number(anchor.picture)) return false;

  // Each picture takes a slot of the ring of coded pictures, and each anchor one of the reference pool.
  return encode_issued_ + frames_together() - released <= rings_.coded &&
         (!anchor.picture.is_read || references_in_flight_ < rings_.references);
}

/// How many frames should go into the same batch as the next anchor.
int Schedule::frames_together() const {
  const PicturePlan& anchor = coded(encode_issued_).plan.picture;
  return anchor.idr() && rings_.batches_gops ? tools_.idr_period : anchor.mini_gop_size;
}

Offer Schedule::issue(std::int64_t released, BackendStream& stream, BatchDraft& batch) {
  if (batch.phase == Phase::encode) return issue_encoding(released, stream, batch);
  if (look_ahead_issued_ == planned_) return Offer::none;
  if (!batch.has_room(coded(look_ahead_issued_).plan.picture.mini_gop_size, size_)) return Offer::no_room;
  append(look_ahead_issued_, stream, batch);
  return Offer::taken;
}

Offer Schedule::issue_encoding(std::int64_t released, BackendStream& stream, BatchDraft& batch) {
  if (batch.pass == 0) batch_frames_ = batch_rounds_ = 0;
  if (!can_encode(released)) return Offer::none;
  Plan& anchor = coded(encode_issued_).plan;
  const int round = anchor.follows ? batch_rounds_ : 0;
  if (batch_frames_ + frames_together() > rings_.batch || round == kMaxBatchRounds) return Offer::none;
  // All pictures of a batch go through one list of kernels.
  if (!batch.tasks.empty() && (batch.tasks.front().plan->standard != anchor.standard ||
                               batch.tasks.front().plan->rate_control != anchor.rate_control))
    return Offer::other_kind;
  if (!batch.has_room(frames_together(), size_) || !stream.reserve(anchor.picture)) return Offer::no_room;

  if (shard_ != nullptr) shard_->number(anchor.picture);
  anchor.round = round;
  batch_rounds_ = round + 1;
  batch_frames_ += anchor.picture.mini_gop_size;
  references_in_flight_ += anchor.picture.is_read ? 1 : 0;
  append(encode_issued_, stream, batch);
  return Offer::taken;
}

/// Appends the mini-GOP that starts at `next`, and moves that past it.
void Schedule::append(std::int64_t& next, BackendStream& stream, BatchDraft& batch) {
  for (const std::int64_t end = next + coded(next).plan.picture.mini_gop_size; next < end; ++next)
    batch.add({&stream, batch.phase, coded(next).input, &coded(next).plan}, size_);
}

void Schedule::complete(const Completion& done) {
  Entry& entry = entry_of(done.task.input->number);
  PicturePlan& picture = entry.plan.picture;
  if (done.task.phase == Phase::look_ahead) {
    ++look_ahead_done_;
    picture.weights = done.fade;
    if (picture.weights.used())
      picture.lists[0].resize(1);  // A fade's weights fit only the nearest reference.
    return;
  }
  entry.encoded = true;
  references_in_flight_ -= picture.is_anchor() && picture.is_read ? 1 : 0;
}

std::optional<std::int64_t> Schedule::deliver() {
  if (delivered_ == encode_issued_ || !coded(delivered_).encoded) return std::nullopt;
  return coded(delivered_++).plan.picture.frame;
}

}  // namespace vpipe
