#include "vpipe/io/feed.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <future>
#include <thread>
#include <utility>

#include "io/capture/frame_source.hpp"
#include "io/publish/fan_out.hpp"
#include "io/run/encode_loop.hpp"
#include "io/run/recent_packets.hpp"

namespace vpipe::io {
namespace {

/// A wait that `stop` cannot end looks this often whether it was called.
constexpr std::int64_t kPollInterval = 20 * kMillisecond;
/// When the source has been quiet this long, the encoder flushes the frames that it holds for its look-ahead.
constexpr std::int64_t kQuiet = 500 * kMillisecond;
// After `stop`, the time that the encoder has for its frames, and then the outputs for their packets.
constexpr std::int64_t kEncoderGrace = 300 * kMillisecond;
constexpr std::int64_t kOutputGrace = 200 * kMillisecond;
/// The outputs have this long for their last packets at the end of a file.
constexpr std::int64_t kLastPacketsGrace = 2 * kSecond;

FeedOptions checked_feed(FeedOptions options) {
  validate(options.settings);
  options.publishing.codec = options.settings.codec;
  if (options.timestamp && options.settings.lossless)
    throw UsageError("`timestamp` draws on the picture, so it cannot go with `lossless`");
  if (options.longest_gop_s && !(*options.longest_gop_s > 0))
    throw UsageError("the longest GOP must be more than 0 seconds");
  return options;
}

void stamp_capture_time(Frame& frame) {
  const std::time_t seconds = wall_time_of(frame.capture_us.value()) / kSecond;
  std::tm local{};
  localtime_r(&seconds, &local);
  std::strftime(frame.stamp.data(), frame.stamp.size(), "%F %T", &local);
}

std::shared_ptr<Nvdec> nvdec_of(const Station& station) {
  const std::optional<int> gpu = station.engines().front().gpu;
  const int decoding_gpu = gpu_for_nvdec(gpu);
  return make_nvdec({.gpu = [=] { return decoding_gpu; }, .always = true, .device_frames = gpu.has_value()});
}

}  // namespace

class Feed::State {
 public:
  State(Station& station, std::unique_ptr<Connector> connector, FeedOptions options)
      : station_(station),
        connector_(std::move(connector)),
        options_(checked_feed(std::move(options))),
        nvdec_(options_.nvdec ? nvdec_of(station) : nullptr),
        sound_(connector_->name),
        drops_(connector_->name),
        outputs_(options_.outputs, options_.publishing, sound_),
        thread_([this] { run(); }) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    stop();
    thread_.join();
  }

  void stop() {
    const std::lock_guard lock(mutex_);
    stopped_at_ = std::min(stopped_at_.load(), now_us());
    stop_source();
  }

  bool wait_for(std::chrono::microseconds limit) {
    std::unique_lock lock(mutex_);
    return ended_.wait_until(lock, time_point_of(now_us() + std::min<std::int64_t>(limit.count(), kForever)),
                             [&] { return status_.ended; });
  }

  void request_key_frame() { wants_key_frame_ = true; }

  FeedStatus status() const {
    const std::lock_guard lock(mutex_);
    FeedStatus status = status_;
    const FrameSource::Health health = source_ ? source_->health() : last_health_;
    status.stats = loop_.stats();
    status.input = connector_->name;
    status.up = health.up;
    status.reconnects = health.reconnects;
    status.frames_dropped = drops_.count();
    status.outputs = outputs_.status();
    status.stats.frames_in += status.frames_dropped;
    status.stats.decode_errors = health.decode_errors;
    status.stats.nvdec_frames = std::min(health.nvdec_frames, status.stats.frames_in);
    status.stats.file_bytes = outputs_.bytes();
    status.stats.is_complete = !status.error && status.frames_dropped == 0 && status.reconnects == 0 &&
                               health.decode_errors == 0 &&
                               std::ranges::all_of(status.outputs, [](const OutputStatus& output) {
                                 return output.frames_dropped == 0 && output.reconnects == 0;
                               });
    recent_.describe(status, now_us());
    return status;
  }

 private:
  [[nodiscard]] bool is_stopped() const { return stopped_at_ != kForever; }

  /// The caller holds `mutex_`.
  void stop_source() {
    connector_->watchdog.stop();
    if (source_) source_->stop();
  }

  /// `loop_` calls this with the first error.
  void on_failure(const std::exception& error) {
    const std::lock_guard lock(mutex_);
    status_.error = error.what();
    stop_source();
  }

  void fail(const std::string& reason) {
    loop_.attempt([&] { throw Error(reason); });
  }

  void run() {
    std::shared_ptr<Encoder> encoder;  // Closed last, since a GPU that hangs holds that up.
    std::future<void> draining;
    loop_.attempt([&] {
      const auto format = open_source();
      if (!format) return;
      encoder = open_encoder(*format);
      draining = std::async(std::launch::async, [&] { drain(*encoder); });
      loop_.feed(*encoder, [&] { return next_frame(*encoder); });
      has_source_ended_ = !connector_->watchdog.stopping();
    });
    const std::future<void> closing = close_source();
    if (draining.valid()) finish_encoding(*encoder, draining);
    finish_outputs();
    closing.wait_until(time_point_of(std::min(stopped_at_.load(), now_us()) + kEncoderGrace));
    if (draining.valid()) draining.wait();
    if (encoder && !is_stopped() && outputs_.all_failed())
      fail("no output of " + connector_->name + " could be written");
    {
      const std::lock_guard lock(mutex_);
      status_.ended = true;
      ended_.notify_all();
    }
    if (options_.on_end) loop_.attempt(options_.on_end);
  }

  std::optional<VideoFormat> open_source() {
    const bool wants_sound = options_.audio && !options_.outputs.empty();
    const FrameSource::Context context{*connector_, nvdec_, wants_sound ? &sound_ : nullptr, drops_};
    const Pace pace = connector_->options.pace;
    is_paced_ = connector_->is_live() || pace == Pace::realtime || pace == Pace::live;
    if (options_.timestamp && !is_paced_)
      throw UsageError("`timestamp` draws when each frame was taken, which only a live or paced input tells");
    if (connector_->is_live() && connector_->options.reading.start_s)
      throw UsageError("a live source starts when it is opened, so it takes no `start_s`");
    auto source = connector_->is_live() ? live_frames(context) : stored_frames(context, is_paced_);
    {
      const std::lock_guard lock(mutex_);
      source_ = std::move(source);
      if (is_stopped()) stop_source();
    }
    return source_->begin();
  }

  /// Frees the camera, or disconnects from the server. That runs on a thread of its own, because nothing can
  /// end a wait for a name server.
  std::future<void> close_source() {
    const std::lock_guard lock(mutex_);
    stop_source();
    if (source_) last_health_ = source_->health();
    last_health_.up = false;
    return std::async(std::launch::async, [source = std::move(source_)]() mutable { source.reset(); });
  }

  std::shared_ptr<Encoder> open_encoder(const VideoFormat& format) {
    Settings settings = options_.settings;
    if (settings.low_latency && is_paced_ && !settings.frames_held) settings.frames_held = kLiveFramesHeld;
    if (options_.longest_gop_s && outputs_.has_url()) {
      const double frames = *options_.longest_gop_s * format.frame_rate.num / format.frame_rate.den;
      settings.gop = static_cast<int>(std::lround(std::clamp<double>(frames, 1, settings.gop)));
    }
    auto encoder = station_.open(format, settings);
    if (is_paced_) early_key_frame_ = early_key_frame(station_.next_feed_number(), settings);
    if (options_.on_format) options_.on_format(format);
    outputs_.start(connector_->name, format, source_->header_extras(),
                   {.loses_nothing = !is_paced_,
                    .is_alone = false,
                    .request_key_frame = [this] { request_key_frame(); },
                    .give_up = [this](const std::string& reason) { fail(reason); },
                    .has_source_ended = [this] { return has_source_ended_.load(); }});
    loop_.describe(*encoder, {.preset = settings.preset,
                              .nvdec_could_decode = !options_.nvdec && !connector_->camera,
                              .is_paced = is_paced_,
                              .writes_recon = settings.reconstruction});
    const std::lock_guard lock(mutex_);
    status_.format = format;
    return encoder;
  }

  /// A frame is taken only when the encoder has room, so that frames wait where the oldest can be dropped.
  std::optional<EncodeLoop::Input> next_frame(Encoder& encoder) {
    while (frames_ != connector_->options.reading.max_frames && !connector_->watchdog.stopping()) {
      if (!encoder.wait_for_room(std::chrono::microseconds(kPollInterval))) continue;
      auto [frame, follows_outage, ends] = source_->next(now_us() + kQuiet);
      if (ends || has_lasted(frame)) break;
      if (frame) return as_input(*frame, follows_outage);
      encoder.flush();
    }
    return std::nullopt;
  }

  /// Whether a live source has given its `duration_s`, or has been silent past that. A reader ends by itself.
  bool has_lasted(const std::optional<Frame>& next) {
    const auto seconds = connector_->options.reading.duration_s;
    if (!seconds || !connector_->is_live()) return false;
    if (frames_ == 0) began_ = now_us();
    const std::int64_t lasted = next ? next->pts + next->duration / 2 - origin_ : now_us() - began_ - kSecond;
    return frames_ > 0 && lasted >= to_microseconds(*seconds);
  }

  /// Counts the frame's time from the first frame's, and decides whether it is an IDR picture.
  EncodeLoop::Input as_input(Frame frame, bool follows_outage) {
    if (frames_ == early_key_frame_) wants_key_frame_ = true;
    if (frames_++ == 0) origin_ = frame.pts;
    frame.pts -= origin_;
    if (options_.timestamp) stamp_capture_time(frame);
    const bool cuts = outputs_.starts_segment(std::exchange(last_pts_, frame.pts), frame.pts);
    return {frame, wants_key_frame_.exchange(false) || follows_outage || cuts};
  }

  void drain(Encoder& encoder) {
    const auto write = [&](const Packet& packet) {
      outputs_.write(packet, origin_);
      const std::lock_guard lock(mutex_);
      recent_.add(packet, now_us());
    };
    try {
      if (loop_.drain(encoder, write, options_.on_packet)) outputs_.finish();
    } catch (const std::exception& error) {
      if (is_cancelled_) return;
      loop_.record(error);
      const std::lock_guard lock(mutex_);
      status_.gpu_failed = encoder.name() == "gpu";
    }
  }

  void finish_encoding(Encoder& encoder, const std::future<void>& draining) {
    encoder.finish();
    while (draining.wait_for(std::chrono::microseconds(kPollInterval)) != std::future_status::ready) {
      if (now_us() < stopped_at_ + kEncoderGrace) continue;
      is_cancelled_ = true;
      return encoder.cancel();
    }
  }

  void finish_outputs() {
    do {
      outputs_.close(is_stopped() ? kOutputGrace : is_paced_ ? kLastPacketsGrace : kForever);
    } while (!outputs_.wait_until(now_us() + kPollInterval));
  }

  Station& station_;
  std::unique_ptr<Connector> connector_;
  const FeedOptions options_;
  std::shared_ptr<Nvdec> nvdec_;
  LiveAudio sound_;
  DropLog drops_;
  bool is_paced_ = true;
  std::optional<std::int64_t> early_key_frame_;
  std::int64_t frames_ = 0;
  std::int64_t last_pts_ = 0;
  std::int64_t began_ = 0;                ///< The moment of the first frame.
  std::atomic<std::int64_t> origin_ = 0;  ///< The first frame's time.
  std::atomic<std::int64_t> stopped_at_ = kForever;
  std::atomic<bool> wants_key_frame_ = false;
  std::atomic<bool> is_cancelled_ = false;
  std::atomic<bool> has_source_ended_ = false;

  mutable std::mutex mutex_;
  std::condition_variable ended_;
  FeedStatus status_;
  RecentPackets recent_;
  std::unique_ptr<FrameSource> source_;
  FrameSource::Health last_health_;

  EncodeLoop loop_{[this](const std::exception& error) { on_failure(error); }};
  FanOut outputs_;
  std::thread thread_;
};

Feed::Feed(Station& station, FeedInput input, FeedOptions options) {
  if (!input.connector_) throw UsageError("the feed's input has been moved from");
  ReaderOptions& reading = input.connector_->options.reading;
  reading = reading_for(options.settings, reading);
  state_ = std::make_unique<State>(station, std::move(input.connector_), std::move(options));
}

Feed::~Feed() = default;

void Feed::stop() {
  state_->stop();
}

bool Feed::wait_for(std::chrono::microseconds limit) {
  return state_->wait_for(limit);
}

void Feed::request_key_frame() {
  state_->request_key_frame();
}

FeedStatus Feed::status() const {
  return state_->status();
}

}  // namespace vpipe::io
