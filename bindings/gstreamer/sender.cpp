#include "bindings/gstreamer/sender.hpp"

#include <algorithm>
#include <utility>

#include "bindings/gstreamer/raw_video.hpp"

namespace vpipe::gst {

void Sender::begin(Stream stream) {
  stream_ = std::move(stream);
  last_pts_.reset();
  sets_ = {};
}

std::int64_t Sender::expect(Owned<GstVideoCodecFrame> frame) {
  const GstClockTime last_time = std::exchange(last_time_, frame->pts);
  const Rational rate = stream_.value().format.frame_rate;
  const bool has_risen =
      GST_CLOCK_TIME_IS_VALID(frame->pts) && GST_CLOCK_TIME_IS_VALID(last_time) && frame->pts > last_time;
  const std::int64_t step = has_risen ? GST_CLOCK_DIFF(last_time, frame->pts)
                                      : std::max<std::int64_t>(GST_SECOND * rate.den / rate.num, 1);
  last_pts_ = last_pts_ ? *last_pts_ + step : 0;
  const std::lock_guard lock(mutex_);
  frames_.emplace(*last_pts_, std::move(frame));
  return *last_pts_;
}

void Sender::send(const Packet& packet) noexcept {
  try {
    if (!failed_) push(packet);
  } catch (...) {
    post_current_exception(element_);
    failed_ = true;
  }
  if (failed_) record(GST_FLOW_ERROR);
}

void Sender::push(const Packet& packet) {
  if (packet.keyframe) announce(parameter_sets_of(packet.data, stream_.value().caps.framing().codec));
  std::unique_lock lock(mutex_);
  auto frame = std::move(frames_.at(packet.pts));
  frames_.erase(packet.pts);
  lock.unlock();

  frame->output_buffer = framed(packet.data, stream_.value().caps.framing()).release();
  frame->dts = dts_for(packet, frame->pts);
  if (packet.keyframe) GST_VIDEO_CODEC_FRAME_SET_SYNC_POINT(frame);
  record(gst_video_encoder_finish_frame(element_, frame.release()));
}

/// The caps hold the profile, the level and the parameter sets, so they wait for the packet that has those.
void Sender::announce(ParameterSets sets) {
  if (sets.sps.empty() || sets == sets_) return;
  sets_ = std::move(sets);
  const Stream& stream = stream_.value();
  auto caps = stream.caps.caps_for(sets_, stream.format.bit_depth);
  GstVideoCodecState reference = *stream.input;
  describe_stream(stream.format, reference.info);
  if (reference.info.colorimetry.transfer != stream.input->info.colorimetry.transfer) {  // It is HDR no more.
    reference.mastering_display_info = nullptr;
    reference.content_light_level = nullptr;
  }
  GST_VIDEO_ENCODER_STREAM_LOCK(element_);
  const auto output = own(gst_video_encoder_set_output_state(element_, caps.release(), &reference));
  GST_VIDEO_ENCODER_STREAM_UNLOCK(element_);
}

/// A new encoder that reorders more than the last would start before that one's end.
GstClockTime Sender::dts_for(const Packet& packet, GstClockTime pts) {
  if (!GST_CLOCK_TIME_IS_VALID(pts)) return GST_CLOCK_TIME_NONE;
  const GstClockTime dts = pts - std::min<GstClockTime>(packet.pts - packet.dts, pts);
  // The step is one that outlasts a container's rounding.
  last_dts_ = last_dts_ && dts <= *last_dts_ ? std::min(*last_dts_ + GST_MSECOND, pts) : dts;
  return *last_dts_;
}

void Sender::record(GstFlowReturn flow) {
  const std::lock_guard lock(mutex_);
  if (flow_ == GST_FLOW_OK) flow_ = flow;
}

GstFlowReturn Sender::take_flow() {
  const std::lock_guard lock(mutex_);
  return std::exchange(flow_, GST_FLOW_OK);
}

void Sender::reset() {
  frames_.clear();
  flow_ = GST_FLOW_OK;
  failed_ = false;
  forget_time();
}

}  // namespace vpipe::gst
