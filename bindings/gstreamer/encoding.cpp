#include "bindings/gstreamer/encoding.hpp"

#include <utility>

#include "bindings/gstreamer/carried_sei.hpp"
#include "bindings/gstreamer/raw_video.hpp"
#include "bindings/gstreamer/translation.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/log.hpp"

namespace vpipe::gst {
namespace {

/// A buffer's time cannot be negative, so its DTS needs room before the first PTS. It is as much as x264enc
/// leaves, and the segment takes it back.
constexpr GstClockTime kFirstPts = GST_SECOND * 3600 * 1000;

class Unlocked {
 public:
  explicit Unlocked(GstVideoEncoder* element) : element_(element) {
    GST_VIDEO_ENCODER_STREAM_UNLOCK(element_);
  }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() { GST_VIDEO_ENCODER_STREAM_LOCK(element_); }

 private:
  GstVideoEncoder* element_;
};

/// Leaves the frame only the metadata. A camera has few buffers, and cannot wait for the look-ahead.
Owned<GstBuffer> take_pixels(GstVideoCodecFrame& frame) {
  auto pixels = own(std::exchange(frame.input_buffer, gst_buffer_new()));
  gst_buffer_copy_into(frame.input_buffer, pixels.get(), GST_BUFFER_COPY_METADATA, 0, G_MAXSIZE);
  return pixels;
}

void post_psnr(GstVideoEncoder* element, double psnr) {
  GstStructure* const figures = gst_structure_new("vpipe-psnr", "psnr-y", G_TYPE_DOUBLE, psnr, nullptr);
  gst_element_post_message(&element->element, gst_message_new_element(&element->element.object, figures));
}

}  // namespace

Encoding::Encoding(GstVideoEncoder* element, Options options)
    : element_(element),
      options_(std::move(options)),
      engine_(io::choose_engine({.device = options_.device,
                                 .gpu = options_.gpu_id >= 0 ? std::optional(options_.gpu_id) : std::nullopt,
                                 .codec = options_.codec})),
      sei_(options_.codec),
      sender_(element) {
  if (!engine_.gpu) io::capture_ffmpeg_log();
  if (!engine_.fallback_reason.empty()) post_warning(element_, engine_.fallback_notice());
  if (!options_.option_string.empty()) post_warning(element_, "option-string has no effect");
  if (options_.pass >= Pass::pass1) post_warning(element_, "there is one pass, and no file of statistics");
  gst_video_encoder_set_min_pts(element_, wants_low_latency(options_) ? GST_CLOCK_TIME_NONE : kFirstPts);
}

void Encoding::set_format(Owned<GstVideoCodecState> input, const Rate& rate) {
  drain();
  input_ = std::move(input);
  frames_ = frame_format_for(*input_, options_);
  open(rate);
}

/// The last encoder is drained only once the new one has opened, so it can go on if that is refused.
void Encoding::open(const Rate& rate) {
  OutputCaps caps(element_->srcpad, options_);
  VideoFormat format =
      stream_format_for(*input_, frames_, options_.hdr, caps.bit_depth(bit_depth_for(frames_)));
  // To hold a rate by the timestamps, libx264 would keep each frame until it has the next one's.
  if (!engine_.gpu && wants_low_latency(options_)) format.time_base = {};
  const Settings settings = settings_for(options_, rate, caps.profile(), format.frame_rate);
  Encoder next = engine_.open(format, settings);
  drain();
  format_ = format;
  sender_.begin({own(gst_video_codec_state_ref(input_.get())), format_, std::move(caps)});
  next.set_callback([this](const Packet& packet) {
    psnr_.add(packet.stats.psnr_y);
    sender_.send(packet);
  });
  encoder_ = std::move(next);
  settings_ = settings;
  rate_ = rate;
  describe();
}

void Encoding::describe() {
  const int delay = engine_.gpu ? encoder_->delay() : libavcodec_delay(settings_);
  log_info(element_,
           "opened " + engine_.description() + ", with a delay of " + std::to_string(delay) + " frames");
  const auto time_of = [&](int frames) {
    return gst_util_uint64_scale_int_ceil(frames * GST_SECOND, format_.frame_rate.den,
                                          format_.frame_rate.num);
  };
  gst_video_encoder_set_latency(element_, time_of(delay),
                                time_of(delay + settings_.frames_held.value_or(kMaxFramesHeld)));

  const auto tags =
      own(gst_tag_list_new(GST_TAG_VIDEO_CODEC, options_.codec == Standard::hevc ? "H.265" : "H.264",
                           GST_TAG_ENCODER, engine_.gpu ? "vpipe" : engine_.name.c_str(), nullptr));
  if (settings_.bitrate) {
    gst_tag_list_add(tags.get(), GST_TAG_MERGE_REPLACE, GST_TAG_NOMINAL_BITRATE,
                     static_cast<guint>(*settings_.bitrate), nullptr);
  }
  gst_video_encoder_merge_tags(element_, tags.get(), GST_TAG_MERGE_REPLACE);
}

void Encoding::submit(Owned<GstVideoCodecFrame> frame, const Rate& rate) {
  if (!input_) throw UsageError("a buffer came before its caps");
  if (!encoder_) open(rate);
  if (rate != rate_) change_rate(rate);

  const auto pixels = take_pixels(*frame);
  const MappedFrame mapped(input_->info, pixels.get());
  sei_.clear();
  add_captions(pixels.get(), sei_);
  if (const auto packing = packing_of(input_->info, pixels.get(), options_.frame_packing))
    sei_.set_packing(*packing);
  const Directions directions{.idr = GST_VIDEO_CODEC_FRAME_IS_FORCE_KEYFRAME(frame), .sei = sei_.messages()};
  const std::int64_t pts = sender_.expect(std::move(frame));
  has_frames_ = true;
  const Unlocked unlocked(element_);
  encoder_.value().submit(mapped.frame(frames_, pts), directions);
}

void Encoding::change_rate(const Rate& rate) {
  rate_ = rate;
  try {
    if (!steer(settings_for(options_, rate, settings_.profile, format_.frame_rate))) open(rate);
  } catch (const UsageError& refusal) {
    post_warning(element_, std::string("the bitrate stays as it was: ") + refusal.what());
  }
}

/// Returns false if the change needs a new encoder.
bool Encoding::steer(const Settings& next) {
  const auto rates_of = [](const Settings& s) { return Bitrates{s.bitrate, s.maxrate, s.bufsize}; };
  if (rates_of(next) == rates_of(settings_)) return true;
  if (next.maxrate.has_value() != settings_.maxrate.has_value() ||
      next.one_frame_buffer != settings_.one_frame_buffer)
    return false;
  try {
    encoder_.value().set_bitrate(rates_of(next));
  } catch (const UsageError& refusal) {
    log_info(element_, std::string("reopening, since ") + refusal.what());
    return false;
  }
  settings_ = next;
  return true;
}

void Encoding::end_segment() {
  if (settings_.bframes == 0 || !has_frames_) return;
  drain();
  sender_.forget_time();
}

void Encoding::finish() {
  drain();
  if (const auto psnr = std::exchange(psnr_, {}).value(); psnr && options_.psnr) post_psnr(element_, *psnr);
  // Upstream has pushed its last buffer, so it cannot report this.
  if (const GstFlowReturn flow = take_flow(); flow == GST_FLOW_NOT_LINKED || flow == GST_FLOW_NOT_NEGOTIATED)
    throw Error(std::string("downstream refused the stream: ") + gst_flow_get_name(flow));
}

void Encoding::drain() {
  if (!encoder_) return;
  const Unlocked unlocked(element_);
  encoder_->finish();
  encoder_->wait();
  encoder_.reset();
  has_frames_ = false;
}

void Encoding::discard() noexcept {
  {
    const Unlocked unlocked(element_);
    encoder_.reset();
  }
  has_frames_ = false;
  sender_.reset();
}

}  // namespace vpipe::gst
