#include "bindings/nvenc/session/session.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "bindings/nvenc/api/capabilities.hpp"
#include "vpipe/device.hpp"

namespace vpipe::nvenc {
namespace {

/// After this long with no frame, a caller that waits on another thread is taken to have none to send.
constexpr std::chrono::milliseconds kLongestPause{500};
constexpr std::chrono::milliseconds kPollPeriod{20};

void log_opening(const Configuration& configuration, const Encoder& encoder) {
  const Settings& settings = configuration.settings;
  spdlog::info("NVENC session on {}: {}x{}, {} B-frames, a look-ahead of {}", encoder.device(),
               configuration.format.width, configuration.format.height, *settings.bframes,
               *settings.look_ahead);
}

void require_within_limits(const NV_ENC_INITIALIZE_PARAMS& first, const NV_ENC_INITIALIZE_PARAMS& next) {
  const bool is_resized = next.encodeWidth != first.encodeWidth || next.encodeHeight != first.encodeHeight;
  require(
      !is_resized || (next.encodeWidth <= first.maxEncodeWidth && next.encodeHeight <= first.maxEncodeHeight),
      NV_ENC_ERR_INVALID_PARAM, "a new size must be within the session's maxEncodeWidth and maxEncodeHeight");
}

}  // namespace

Session::Session(CUcontext context) : context_(context), gpu_(gpu_of(context)) {
  const GpuProbe probe = probe_gpu(gpu_);
  if (probe.status != GpuStatus::usable) throw Refusal(NV_ENC_ERR_UNSUPPORTED_DEVICE, probe.description);
}

void Session::require_initialized() const {
  require(is_initialized_, NV_ENC_ERR_ENCODER_NOT_INITIALIZED, "the session is not initialised");
}

Inputs& Session::inputs() {
  require_initialized();
  return inputs_;
}

Outputs& Session::outputs() {
  require_initialized();
  return outputs_;
}

Standard Session::codec() const {
  require_initialized();
  return codec_;
}

void Session::initialize(const Request& request) {
  const std::lock_guard lock(feeding_);
  require(!configuration_, NV_ENC_ERR_INVALID_CALL, "the session is initialised already");
  const Configuration first = configuration_of(request, gpu_);
  stats_ = StatsFile::open();
  open(first);
  codec_ = first.settings.codec;
  is_initialized_ = true;
}

/// The last encoder is drained only once the next has opened, so it goes on if that is refused.
void Session::open(const Configuration& next) {
  Settings settings = next.settings;
  settings.statistics = stats_ != nullptr;
  // The last encoder may end with an IDR picture, so the next one takes the other pair of IDs.
  settings.idr_pic_id = submitted_ > first_frame_ ? 2 - idr_pic_id_ : idr_pic_id_;
  std::vector<std::uint8_t> sets = parameter_sets(next.format, settings);
  Encoder encoder(next.format, settings);
  encoder.set_callback([this, first = submitted_, units = AccessUnits(sets)](const Packet& packet) mutable {
    if (stats_) {
      Packet row = packet;
      row.stats.frame += first;
      stats_->write(row);
    }
    outputs_.deliver(first + packet.stats.frame, packet, units);
  });
  if (encoder_) end_stream();
  log_opening(next, encoder);

  owes_parameter_sets_ |= encoder_ && sets != parameter_sets_;
  parameter_sets_ = std::move(sets);
  encoder_ = std::move(encoder);
  configuration_ = next;
  has_ended_ = owes_idr_ = false;
  frames_in_gop_ = 0;
  idr_pic_id_ = settings.idr_pic_id;
  first_frame_ = submitted_;
  first_pts_ = next_pts_;
  latest_.clear();
}

void Session::end_stream() {
  has_ended_ = true;
  encoder_->finish();
  promised_ = submitted_;
  encoder_->wait();
}

void Session::reconfigure(Request request) {
  const std::lock_guard lock(feeding_);
  require_initialized();
  const NV_ENC_INITIALIZE_PARAMS& before = configuration_->request.init;
  require(codec_of(request.init.encodeGUID) == codec_, NV_ENC_ERR_INVALID_PARAM,
          "a session cannot change its codec");
  require_within_limits(before, request.init);
  request.init.maxEncodeWidth = before.maxEncodeWidth;
  request.init.maxEncodeHeight = before.maxEncodeHeight;
  if (!request.config && request.init.presetGUID == before.presetGUID)
    request.config = configuration_->config();
  const Configuration next = configuration_of(request, gpu_);
  if (!change_rates(next)) open(next);
  owes_idr_ |= request.reset || request.force_idr;
}

/// Returns false if the change takes a new encoder, and so an IDR picture.
bool Session::change_rates(const Configuration& next) {
  if (has_ended_ || !differ_only_in_rates(*configuration_, next)) return false;
  const Settings& settings = next.settings;
  try {
    if (settings.bitrate || settings.maxrate)
      encoder_->set_bitrate({settings.bitrate, settings.maxrate, settings.bufsize});
  } catch (const UsageError&) {
    return false;  // The rate may be past the stream's level.
  }
  configuration_ = next;
  return true;
}

void Session::get_parameter_sets(NV_ENC_INITIALIZE_PARAMS* init, NV_ENC_SEQUENCE_PARAM_PAYLOAD& payload) {
  const std::lock_guard lock(feeding_);
  if (init == nullptr) require_initialized();
  refuse_if(payload.spsId != 0 || payload.ppsId != 0, "other IDs for parameter sets than 0");
  std::vector<std::uint8_t> sets = parameter_sets_;
  if (!configuration_) {
    const Configuration planned = configuration_of(read_request(init), gpu_);
    sets = parameter_sets(planned.format, planned.settings);
  }
  pointee(payload.outSPSPPSPayloadSize, "outSPSPPSPayloadSize") = sets.size();
  require(payload.inBufferSize >= sets.size(), NV_ENC_ERR_NOT_ENOUGH_BUFFER,
          "inBufferSize is too small for the parameter sets");
  require_memory(payload.spsppsBuffer, sets.size(), "spsppsBuffer");
  std::ranges::copy(sets, static_cast<std::uint8_t*>(payload.spsppsBuffer));
  owes_parameter_sets_ = false;
}

NVENCSTATUS Session::encode(const NV_ENC_PIC_PARAMS& picture) {
  const std::lock_guard lock(feeding_);
  require_initialized();
  if ((picture.encodePicFlags & NV_ENC_PIC_FLAG_EOS) != 0) {
    end_stream();
    return NV_ENC_SUCCESS;
  }
  if (has_ended_) open(Configuration(*configuration_));

  Directions directions = directions_.read(picture, *configuration_);
  const bool ends_period = frames_in_gop_ == configuration_->idr_period;
  directions.idr |= owes_idr_ || (ends_period && configuration_->settings.intra_refresh);
  submit(picture, directions);
  const bool is_idr = directions.idr || ends_period || frames_in_gop_ == 0;
  frames_in_gop_ = is_idr ? 1 : frames_in_gop_ + 1;
  owes_idr_ = owes_parameter_sets_ = false;

  if (must_flush(is_idr)) flush();
  // Success says that the caller may lock its oldest buffer, and with no look-ahead all of them.
  const bool has_look_ahead = configuration_->settings.look_ahead > 0;
  const std::int64_t needed = has_look_ahead ? outputs_.taken() + 1 : submitted_;
  return promised_ >= needed ? NV_ENC_SUCCESS : NV_ENC_ERR_NEED_MORE_INPUT;
}

Submission Session::submission_of(const NV_ENC_PIC_PARAMS& picture, const Directions& directions) const {
  Submission frame{.number = submitted_,
                   .timestamp = picture.inputTimeStamp,
                   .duration = picture.inputDuration,
                   .index = picture.frameIdx,
                   .packaging = configuration_->packaging,
                   .forces_parameter_sets =
                       owes_parameter_sets_ || (picture.encodePicFlags & NV_ENC_PIC_FLAG_OUTPUT_SPSPPS) != 0,
                   .time_code = configuration_->codec.time_codes ? time_code_of(picture) : std::nullopt};
  constexpr int kPictureTiming = 1;  // A picture has only one such message, and the caller may bring its own.
  if (!frame.packaging.hrd && std::ranges::count(directions.sei, kPictureTiming, &Sei::type) != 0)
    frame.packaging.timing = false;
  return frame;
}

void Session::submit(const NV_ENC_PIC_PARAMS& picture, const Directions& directions) {
  const VideoFormat& format = configuration_->format;
  const ContextScope scope(context_);
  Frame frame = inputs_.frame(picture.inputBuffer, format, stream_);
  frame.pts = next_pts_;
  outputs_.expect(picture.outputBitstream, submission_of(picture, directions));
  try {
    encoder_->submit(frame, directions);
  } catch (...) {
    outputs_.take_back();
    throw;
  }
  inputs_.hold(picture.inputBuffer, submitted_++);
  latest_.push_back({picture.inputTimeStamp, frame.pts});
  // The caller's timestamps have no unit, so frames count as evenly spaced.
  const double seconds =
      static_cast<double>(submitted_ - first_frame_) * format.frame_rate.den / format.frame_rate.num;
  next_pts_ = std::max(first_pts_ + std::int64_t{std::llround(1e6 * seconds)}, next_pts_ + 1);
  feeding_thread_ = std::this_thread::get_id();
  last_frame_time_ = Clock::now();
}

/// With no look-ahead the picture types are fixed, so a flush at the end of each mini-GOP changes no byte.
bool Session::must_flush(bool is_idr) {
  const int delay = encoder_->delay();
  if (configuration_->settings.look_ahead > 0) {
    promised_ = std::max<std::int64_t>(promised_, submitted_ - delay);
  } else if (is_idr || frames_in_gop_ == configuration_->idr_period || submitted_ - promised_ > delay) {
    return true;
  }
  const std::int64_t held = submitted_ - promised_;
  const int input_buffers = inputs_.buffer_count();
  return held >= outputs_.count() || (input_buffers > 0 && held >= input_buffers);
}

void Session::flush() {
  encoder_->flush();
  promised_ = submitted_;
}

void Session::invalidate(std::uint64_t timestamp) {
  const std::lock_guard lock(feeding_);
  require_initialized();
  const auto lost = std::ranges::find(latest_, timestamp, &SentFrame::timestamp);
  if (has_ended_ || lost == latest_.end() || !configuration_->settings.low_latency) {
    owes_idr_ = true;
  } else {
    encoder_->invalidate(lost->pts);
  }
}

bool Session::await(std::int64_t packets, bool blocks) {
  for (;;) {
    const bool feeds = blocks && feeding_thread_ == std::this_thread::get_id();
    if (packets > promised_ && (feeds || Clock::now() - last_frame_time_.load() > kLongestPause)) {
      const std::lock_guard lock(feeding_);
      require_initialized();
      if (packets > promised_) flush();
    }
    if (outputs_.wait(packets, blocks ? kPollPeriod : kPollPeriod.zero())) return true;
    // A thread that is feeding finds a failure itself, and lets go of the lock.
    if (const std::unique_lock lock(feeding_, std::try_to_lock); lock) {
      require_initialized();
      static_cast<void>(encoder_->wait_for({}));  // It throws if the encoder has failed.
    }
    if (!blocks) return false;
  }
}

void Session::settle(std::int64_t packets) {
  const std::lock_guard lock(feeding_);
  require_initialized();
  if (outputs_.wait(packets, {})) return;
  try {
    flush();
    encoder_->wait();
  } catch (const Error&) {
    return;  // An encoder that has failed reads no more frames.
  }
}

void Session::close() {
  const std::lock_guard lock(feeding_);
  is_initialized_ = false;
  encoder_.reset();
}

}  // namespace vpipe::nvenc
