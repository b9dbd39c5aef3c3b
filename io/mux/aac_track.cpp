#include "io/mux/aac_track.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "io/base/filter_chain.hpp"
#include "io/base/notes.hpp"

namespace vpipe::io {
namespace {

constexpr int kRates[] = {8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000};
constexpr int kSurround = 6;  // Past stereo, 5.1 is the one layout that all players know.
constexpr int kBitsPerChannel = 80'000;
/// Shorter gaps are filled with silence, which takes memory.
constexpr int kLongestSilenceSeconds = 10;

int aac_channels(const AVCodecParameters& source) {
  return channel_count(source) > 2 ? kSurround : channel_count(source);
}

class AacTrack final : public AacWriter {
 public:
  /// `first` describes the track's start, and `subject` names it in messages.
  AacTrack(Owned<AVCodecContext> decoder, Owned<AVCodecContext> encoder, const AVCodecParameters& first,
           std::string subject, std::string failure, Prepare prepare)
      : decoder_(std::move(decoder)),
        encoder_(std::move(encoder)),
        first_(copy_of(first)),
        subject_(std::move(subject)),
        failure_(std::move(failure)),
        prepare_(std::move(prepare)) {}

  void describe(AVCodecParameters& parameters) const override {
    check(avcodec_parameters_from_context(&parameters, encoder_.get()), failure_);
  }

  bool write(AVPacket& packet, const Emit& emit) override {
    const bool accepted = avcodec_send_packet(decoder_.get(), &packet) >= 0;
    return decode(emit) && accepted;
  }

  bool switch_to(const Track& track) override {
    auto decoder = open_track_decoder(track);
    if (!decoder) return false;
    decoder_ = std::move(decoder);
    return true;
  }

  void finish(const Emit& emit) override {
    avcodec_send_packet(decoder_.get(), nullptr);
    decode(emit);
    if (chain_) resample(nullptr, emit);
    encode(nullptr, emit);
  }

 private:
  bool decode(const Emit& emit) {
    for (;;) {
      const int status = avcodec_receive_frame(decoder_.get(), frame_.get());
      if (status < 0) return status == AVERROR(EAGAIN) || status == AVERROR_EOF;
      if (prepare_) prepare_(*frame_);
      if (frame_->nb_samples == 0) continue;
      const AVRational sample{1, frame_->sample_rate};
      const std::int64_t next = av_rescale_q(next_pts_, encoder_->time_base, sample);
      if (frame_->pts != AV_NOPTS_VALUE) frame_->pts = av_rescale_q(frame_->pts, kMicroseconds, sample);
      const std::string source =
          "time_base=" + ratio_text(sample) + ":sample_rate=" + std::to_string(sample.den) +
          ":sample_fmt=" + av_get_sample_fmt_name(static_cast<AVSampleFormat>(frame_->format)) +
          ":channel_layout=" + channel_layout_text(*frame_);
      const bool skips = frame_->pts > next + std::int64_t{kLongestSilenceSeconds} * sample.den;
      if (source != source_ || skips) start_chain(source, skips ? frame_->pts : next);
      resample(frame_.get(), emit);
    }
  }

  /// The resampler follows the timestamps from `first_sample` on: it fills gaps, and cuts what comes early.
  void start_chain(const std::string& source, std::int64_t first_sample) {
    source_ = source;
    say_if_reduced();
    next_pts_ = av_rescale_q(first_sample, {1, frame_->sample_rate}, encoder_->time_base);
    chain_.emplace(
        std::vector<FilterChain::Filter>{
            {"abuffer", source},
            {"aresample", "async=1:min_hard_comp=0.02:first_pts=" + std::to_string(first_sample)},
            {"aformat", "sample_fmts=fltp:sample_rates=" + std::to_string(encoder_->sample_rate) +
                            ":channel_layouts=" + usual_layout_text(aac_channels(*first_))},
            {"abuffersink"}},
        failure_);
    chain_->set_frame_size(encoder_->frame_size);
  }

  void say_if_reduced() {
    const auto now = own(avcodec_parameters_alloc());
    check(avcodec_parameters_from_context(now.get(), decoder_.get()), failure_);
    const bool is_reduced = channel_count(*now) > std::max(channel_count(*first_), aac_channels(*first_)) ||
                            now->sample_rate > std::max(first_->sample_rate, encoder_->sample_rate);
    if (!is_reduced || std::exchange(said_reduced_, true)) return;
    note_change("{} changes to {} at {} Hz, and is reduced to the format that it began with", subject_,
                channel_layout_text(*frame_), now->sample_rate);
  }

  void resample(AVFrame* frame, const Emit& emit) {
    chain_->send(frame);
    for (; chain_->receive(*frame_); av_frame_unref(frame_.get())) {
      frame_->pts = std::exchange(next_pts_, next_pts_ + frame_->nb_samples);
      encode(frame_.get(), emit);
    }
  }

  void encode(const AVFrame* frame, const Emit& emit) {
    check(avcodec_send_frame(encoder_.get(), frame), failure_);
    for (;;) {
      const int status = avcodec_receive_packet(encoder_.get(), packet_.get());
      if (status == AVERROR(EAGAIN) || status == AVERROR_EOF) return;
      check(status, failure_);
      av_packet_rescale_ts(packet_.get(), encoder_->time_base, kMicroseconds);
      emit(*packet_);
    }
  }

  Owned<AVCodecContext> decoder_;
  Owned<AVCodecContext> encoder_;
  Owned<AVCodecParameters> first_;
  std::string subject_;
  bool said_reduced_ = false;
  std::string failure_;
  Prepare prepare_;
  std::string source_;  ///< What `chain_` takes; broadcasts change it between programs.
  std::optional<FilterChain> chain_;
  std::int64_t next_pts_ = 0;
  Owned<AVFrame> frame_ = own(av_frame_alloc());
  Owned<AVPacket> packet_ = own(av_packet_alloc());
};

}  // namespace

std::unique_ptr<AacWriter> open_aac_track(const Track& track, const std::string& input,
                                          AacWriter::Prepare prepare) {
  const AVCodec* aac = avcodec_find_encoder_by_name("aac");
  auto decoder = open_track_decoder(track);
  if (aac == nullptr || !decoder) return nullptr;
  const int rate = track.parameters->sample_rate;
  const int channels = aac_channels(*track.parameters);
  const std::string subject = input + ": " + track.description;
  if (channel_count(*track.parameters) > channels) note_change("{} is mixed down to 5.1", subject);

  auto encoder = own(avcodec_alloc_context3(aac));
  encoder->sample_fmt = AV_SAMPLE_FMT_FLTP;
  encoder->sample_rate = std::ranges::count(kRates, rate) != 0 ? rate : 48000;
  encoder->time_base = {1, encoder->sample_rate};
  encoder->bit_rate = channels * std::min(kBitsPerChannel, 3 * encoder->sample_rate);
  encoder->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
  set_usual_layout(*encoder, channels);
  // At this bit rate it is as good as the default, which could not keep up with the video.
  av_opt_set(encoder->priv_data, "aac_coder", "fast", 0);
  const std::string failure = "cannot convert " + track.description + " of " + input + " to AAC";
  check(avcodec_open2(encoder.get(), aac, nullptr), failure);
  return std::make_unique<AacTrack>(std::move(decoder), std::move(encoder), *track.parameters, subject,
                                    failure, std::move(prepare));
}

}  // namespace vpipe::io
