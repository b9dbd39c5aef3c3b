// A camera's or a stream's frames, through all its connections. One thread only reads, so that packets are
// timed as they come and none waits unseen in a socket; another decodes.

#include <spdlog/spdlog.h>

#include <future>
#include <thread>
#include <utility>

#include "io/capture/frame_source.hpp"
#include "io/capture/live_decoder.hpp"
#include "io/capture/live_packets.hpp"
#include "io/capture/waiting_frames.hpp"
#include "io/live/retries.hpp"
#include "io/read/carried_sei.hpp"
#include "io/read/conversion_log.hpp"
#include "io/read/frame_adapter.hpp"
#include "io/read/video_format.hpp"

namespace vpipe::io {
namespace {

// How long a packet may wait for the decoder. Dropping one that others predict from costs the rest of a GOP.
constexpr std::int64_t kLongestKeyFrameWait = 250 * kMillisecond;
constexpr std::int64_t kLongestPacketWait = kSecond;
/// A source that has marked no key frame among so many never will.
constexpr int kLongestGop = 300;

class LiveFrames final : public FrameSource {
 public:
  explicit LiveFrames(const Context& context)
      : context_(context),
        connector_(context.connector),
        retries_(connector_.name, connector_.watchdog),
        thread_([this] { run(); }) {}

  ~LiveFrames() override {
    connector_.watchdog.stop();
    waiting_.close();
    thread_.join();
  }

  std::optional<VideoFormat> begin() override { return waiting_.format(); }

  [[nodiscard]] HeaderExtras header_extras() const override { return header_extras_.value(); }

  Next next(std::int64_t deadline) override {
    current_.reset();  // It may keep a lost camera open.
    auto entry = waiting_.pop(deadline);
    if (!entry || !entry->frame) return {.ends = !entry};
    current_ = std::move(entry->frame);
    if (const auto own = own_orientation(*current_)) orientation_ = *own;
    Frame frame = adapter_.value().adapt(*current_, orientation_);
    frame.pts = current_->pts;
    frame.duration = duration_of(*current_);
    frame.capture_us = entry->capture;
    sei_.attach(frame);
    return {frame, std::exchange(taken_epoch_, entry->epoch) != entry->epoch};
  }

  void stop() override { waiting_.close(); }

  [[nodiscard]] Health health() const override {
    return {retries_.up(), retries_.reconnects(), counts_.errors, counts_.nvdec_frames};
  }

 private:
  void run() {
    std::exception_ptr error;
    for (bool goes_on = true; goes_on;) {
      try {
        follow(*connector_.connect());
        goes_on = false;
      } catch (const std::exception& failure) {
        // A password that once was right may be refused only while the server starts.
        const bool is_refused =
            dynamic_cast<const PermanentError*>(&failure) != nullptr && !retries_.was_ever_up();
        const bool is_final = is_refused || !connector_.can_reconnect();
        if (is_final && !connector_.watchdog.stopping()) error = std::current_exception();
        goes_on = !is_final && retries_.fail(failure.what());
      }
    }
    if (context_.sound != nullptr) context_.sound->finish();
    retries_.end();
    waiting_.close(error);
  }

  /// Returns only at the end of standard input.
  void follow(Connection& connection) {
    connection.find_streams();
    const CodedVideo video = connection.video();
    if (!header_extras_) header_extras_ = connection.header_extras();
    LivePackets source(connection, connector_, context_.sound, history_);
    const AVRational rate = source.frame_rate();
    PacketQueue packets(has_only_key_frames(video.parameters->codec_id) ? kLongestKeyFrameWait
                                                                        : kLongestPacketWait);
    auto decoding = std::async(std::launch::async, [&] { decode(video, rate, packets); });
    std::exception_ptr loss;
    try {
      read(source, packets, decoding);
    } catch (...) {
      loss = std::current_exception();
    }
    packets.close();
    decoding.get();
    if (loss) std::rethrow_exception(loss);
  }

  void read(LivePackets& source, PacketQueue& packets, const std::future<void>& decoding) {
    bool has_begun = false;
    for (int without_key = 0; decoding.wait_for(std::chrono::seconds(0)) != std::future_status::ready;) {
      auto [packet, damage] = source.read();
      counts_.errors += damage;
      if (!packet) return;
      if (packet->stream_index != kVideo) continue;
      without_key = is_key(*packet) ? 0 : std::min(without_key + 1, kLongestGop);
      if (without_key == kLongestGop) packets.stop_awaiting_key();
      const int dropped = packets.push(std::move(packet));
      if (has_begun) context_.drops.add(dropped, "the decoder cannot keep up");
      has_begun |= !packets.awaits_key();
    }
  }

  void decode(const CodedVideo& video, AVRational sent_rate, PacketQueue& packets) {
    LiveDecoder decoder(video, packets, context_.nvdec.get(), connector_.options, counts_);
    ++epoch_;
    for (auto frame = own(av_frame_alloc()); decoder.pull(*frame); frame = own(av_frame_alloc())) {
      const AVRational own_rate = decoder.rate_for(sent_rate);
      const AVRational rate = reduced(own_rate);
      const std::int64_t own_period = av_rescale(kSecond, own_rate.den, own_rate.num);
      const std::int64_t period = av_rescale(kSecond, rate.den, rate.num);
      if (!conversions_) announce(*video.parameters, *frame, rate);
      retries_.succeed();
      place(*frame, own_period);
      sei_.add(*frame);
      if (period > own_period && !is_due(frame->pts, own_period, period)) continue;
      duration_of(*frame) = period;
      conversions_->check(*frame);
      if (counts_.errors > 0 && !std::exchange(said_damage_, true))
        spdlog::warn("{} is damaged; carrying on with the frames that can be decoded", video.name);
      last_capture_ = std::max(std::min(history_.clock.capture_of(frame->pts), now_us()), last_capture_ + 1);
      if (!waiting_.push({std::move(frame), last_capture_, epoch_}, period))
        context_.drops.add(1, kEncoderIsSlow);
    }
  }

  /// A repeated frame would have to wait for the next, so `fps` only ever lowers a live rate.
  [[nodiscard]] AVRational reduced(AVRational rate) const {
    const auto fps = connector_.options.reading.fps;
    return fps && av_cmp_q({fps->num, fps->den}, rate) < 0 ? AVRational{fps->num, fps->den} : rate;
  }

  /// Takes the frame that is nearest to each moment of the lower rate.
  bool is_due(std::int64_t pts, std::int64_t own_period, std::int64_t period) {
    if (due_ && pts + own_period / 2 < *due_) return false;
    due_ = (due_ && pts < *due_ + period ? *due_ : pts) + period;
    return true;
  }

  void announce(const AVCodecParameters& video, const AVFrame& first, AVRational rate) {
    try {
      const ReaderOptions& options = connector_.options.reading;
      const bool is_raw = video.codec_id == AV_CODEC_ID_RAWVIDEO;
      const VideoTraits traits{connector_.name, rate,           rate,  first.sample_aspect_ratio,
                               crop_of(video),  video.codec_id, is_raw};
      const VideoFormat& format =
          adapter_.emplace(traits, first, own_orientation(first).value_or(Orientation()), options).format();
      conversions_.emplace(traits, first, format, options);
      waiting_.announce(format);
    } catch (const Error& error) {
      throw PermanentError(error.what());
    }
  }

  void place(AVFrame& frame, std::int64_t period) {
    duration_of(frame) = period;
    if (frame.pts == AV_NOPTS_VALUE) frame.pts = last_pts_.value_or(0) + period;
    if (last_pts_) {
      frame.pts = std::max(frame.pts, *last_pts_ + kMillisecond);  // FLV and Matroska have no finer unit.
      // A sender over UDP comes back with no new connection.
      const std::int64_t gap = frame.pts - *last_pts_;
      if (gap > std::max(kSecond, 10 * std::exchange(last_gap_, gap))) ++epoch_;
    }
    last_pts_ = frame.pts;
  }

  Context context_;
  Connector& connector_;
  Retries retries_;
  LivePackets::History history_;
  /// These are the first connection's, and are set before its first frame.
  std::optional<HeaderExtras> header_extras_;
  LiveDecoder::Counts counts_;
  WaitingFrames waiting_;
  CarriedSei sei_{connector_.options.reading.codec};

  // Only the decoding thread uses these.
  std::optional<ConversionLog> conversions_;
  std::optional<std::int64_t> last_pts_;
  std::optional<std::int64_t> due_;
  std::int64_t last_gap_ = 0;
  std::int64_t last_capture_ = 0;
  std::int64_t epoch_ = 0;
  bool said_damage_ = false;

  // Only the caller's thread uses these.
  Owned<AVFrame> current_;
  std::optional<FrameAdapter> adapter_;  ///< The decoding thread makes it, before it announces the format.
  Orientation orientation_;
  std::int64_t taken_epoch_ = 1;

  std::thread thread_;
};

}  // namespace

std::unique_ptr<FrameSource> live_frames(const FrameSource::Context& context) {
  return std::make_unique<LiveFrames>(context);
}

}  // namespace vpipe::io
