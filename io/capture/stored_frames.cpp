// A file's frames, as if a camera took them.

#include <utility>

#include "io/capture/frame_source.hpp"
#include "io/mux/tags.hpp"

namespace vpipe::io {
namespace {

ReaderOptions stored_reading(const FrameSource::Context& context, bool paced) {
  ReaderOptions options = context.connector.options.reading;
  options.keep_extras = context.sound != nullptr;
  options.nvdec = context.nvdec;
  options.paced = paced;
  return options;
}

class StoredFrames final : public FrameSource {
 public:
  StoredFrames(const Context& context, bool paced)
      : context_(context), paced_(paced), reader_(stored_reading(context, paced)), extras_(reader_.extras()) {
    const Rational rate = reader_.format().frame_rate;
    period_ = av_rescale(kSecond, rate.den, rate.num);
    if (context.sound != nullptr) audio_ = main_audio(*extras_);
    leave_out_the_rest();
    if (audio_ != nullptr) context.sound->begin(*audio_);
  }

  std::optional<VideoFormat> begin() override { return reader_.format(); }

  [[nodiscard]] HeaderExtras header_extras() const override { return extras_->header; }

  Next next(std::int64_t /*deadline*/) override {
    for (;;) {
      const std::int64_t asked = now_us();
      const auto pts = reader_.next();
      extras_->report_late_streams(context_.sound != nullptr);
      pass_sound_on(pts ? *pts + 3 * period_ : kForever);
      if (!pts && audio_ != nullptr) context_.sound->finish();
      if (!pts) return {.ends = true};
      if (paced_ && is_too_late(*pts, asked)) {
        context_.drops.add(1, kEncoderIsSlow);
        continue;
      }
      if (paced_ && !context_.connector.watchdog.sleep_until(*start_ + *pts)) return {.ends = true};
      Frame frame = reader_.frame();
      if (paced_) frame.capture_us = *start_ + *pts;
      return {frame};
    }
  }

  void stop() override { reader_.stop(); }

  [[nodiscard]] Health health() const override {
    return {true, 0, reader_.decode_errors(), reader_.nvdec_frames()};
  }

 private:
  void leave_out_the_rest() {
    std::vector<std::string> left_out;
    for (const Track& track : extras_->tracks) {
      if (&track == audio_) continue;
      extras_->ignore(track);
      if (context_.sound != nullptr || track.parameters->codec_type != AVMEDIA_TYPE_AUDIO)
        left_out.push_back(track.description);
    }
    if (!extras_->chapters.empty()) left_out.emplace_back("the chapters");
    if (!tags_to_keep(extras_->tags, Metadata::all).empty()) left_out.emplace_back("the tags");
    log_left_out(extras_->name, "live", left_out);
  }

  bool is_too_late(std::int64_t pts, std::int64_t asked) {
    const std::int64_t now = now_us();
    if (!start_) start_ = now - pts;
    // A slow decoder or pipe slows the camera down; dropping frames would not hurry it.
    *start_ += std::max<std::int64_t>(std::min(now - asked - period_ / 2, now - (*start_ + pts)), 0);
    return now > *start_ + pts + most_waiting_frames(period_) * period_;
  }

  void pass_sound_on(std::int64_t until) {
    if (audio_ == nullptr) return;
    while (const auto packet = extras_->take(*audio_, static_cast<double>(until)))
      context_.sound->write(*packet);
  }

  Context context_;
  bool paced_;
  Reader reader_;
  std::shared_ptr<Extras> extras_;
  const Track* audio_ = nullptr;
  std::int64_t period_ = 0;
  std::optional<std::int64_t> start_;  ///< The moment of time 0.
};

}  // namespace

std::unique_ptr<FrameSource> stored_frames(const FrameSource::Context& context, bool paced) {
  return std::make_unique<StoredFrames>(context, paced);
}

}  // namespace vpipe::io
