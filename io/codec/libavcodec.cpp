#include "vpipe/io/libavcodec.hpp"

#include <spdlog/spdlog.h>

#include <deque>
#include <utility>

#include "include/vpipe/io/nal_units.hpp"
#include "io/base/ffmpeg.hpp"
#include "io/base/text.hpp"
#include "io/codec/codec_clock.hpp"
#include "io/codec/options.hpp"
#include "io/codec/reconstructor.hpp"
#include "io/codec/regions.hpp"
#include "io/codec/stated_rate.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/values.hpp"

namespace vpipe::io {
namespace {

bool encodes(const AVCodec* encoder, Standard codec) {
  return encoder != nullptr && av_codec_is_encoder(encoder) != 0 && encoder->id == codec_id_of(codec);
}

std::string encoders_on_offer(Standard codec) {
  std::string names;
  void* position = nullptr;
  while (const AVCodec* encoder = av_codec_iterate(&position)) {
    if (encodes(encoder, codec)) names.append(names.empty() ? "" : ", ").append(encoder->name);
  }
  return names.empty() ? "none" : names;
}

const AVCodec& encoder_named(const std::string& typed, Standard codec) {
  std::vector<std::string> names{plain_word(typed)};
  if (names.front() == "auto")
    names = codec == Standard::hevc ? std::vector<std::string>{"libx265"}
                                    : std::vector<std::string>{"libx264", "libopenh264"};
  const Standard other = codec == Standard::hevc ? Standard::h264 : Standard::hevc;
  for (const std::string& name : names) {
    const AVCodec* encoder = avcodec_find_encoder_by_name(name.c_str());
    if (encodes(encoder, codec)) return *encoder;
    if (encodes(encoder, other))
      throw UsageError(name + " writes " + title_of(other) + ", so it needs `codec = " + word_for(other) +
                       "`");
  }
  throw Error("this FFmpeg has no " + title_of(codec) + " encoder named " + joined(names, " or ") +
              "; it has " + encoders_on_offer(codec));
}

CodedPicture coded_picture(const AVPacket& packet, const AVCodec& encoder) {
  const bool keyframe = (packet.flags & AV_PKT_FLAG_KEY) != 0;
  CodedPicture coded{.data = {packet.data, static_cast<std::size_t>(packet.size)},
                     .frame = packet.pts,
                     .keyframe = keyframe,
                     .type = keyframe ? PictureType::i : PictureType::p};
  if (packet.dts != AV_NOPTS_VALUE) coded.decode_frame = packet.dts;
  // A lambda of 32 bits, then the picture's type. With B-frames, libx264's lambda is another picture's.
  if (const std::uint8_t* quality = av_packet_get_side_data(&packet, AV_PKT_DATA_QUALITY_STATS, nullptr)) {
    if (quality[4] == AV_PICTURE_TYPE_I) coded.type = PictureType::i;
    if (quality[4] == AV_PICTURE_TYPE_P) coded.type = PictureType::p;  // Intra refresh has such key frames.
    if (quality[4] == AV_PICTURE_TYPE_B) coded.type = PictureType::b;
    if (is_x265(encoder)) coded.qp = (AV_RL32(quality) + FF_QP2LAMBDA / 2) / FF_QP2LAMBDA;
  }
  return coded;
}

/// An encoder lowers the number as it sees fit, without a word.
void note_other_slices(const AVCodecContext& context, const AVPacket& packet, int asked) {
  int slices = 0;
  NalUnits units({packet.data, static_cast<std::size_t>(packet.size)}, 0);
  for (auto unit = units.next(); !unit.empty(); unit = units.next()) {
    if (is_slice(kind_of(unit, Standard::h264))) ++slices;
  }
  if (slices == asked) return;
  spdlog::info("{} takes `slices` as {} at this size", context.codec->name, slices);
}

class Libavcodec final : public Codec {
 public:
  Libavcodec(const AVCodec& codec, const VideoFormat& format, const Settings& settings)
      : context_(open_encoder(codec, format, settings)),
        failure_(std::string(codec.name) + " failed"),
        time_base_{format.time_base.num, format.time_base.den},
        slices_(settings.slices),
        abilities_(abilities_of(codec, settings)) {
    if (follows_timestamps(codec, format, settings)) clock_.emplace();
    if (settings.statistics || settings.reconstruction) reconstructor_.emplace(format, settings.codec);
    input_->width = format.width;
    input_->height = format.height;
    input_->format = context_->pix_fmt;
    input_->sample_aspect_ratio = context_->sample_aspect_ratio;
    input_->color_range = context_->color_range;
    // libavcodec copies a frame that has no buffer. x264 makes its own copy before `send` returns, so it is
    // given a token one, which spares it a second.
    if (is_x264(codec)) input_->buf[0] = av_buffer_alloc(1);
  }

  [[nodiscard]] std::string name() const override { return context_->codec->name; }

  void send_timed(const Picture& picture, std::int64_t frame, std::int64_t pts) override {
    encode(picture, clock_ ? clock_->stamp(frame, pts, time_base_) : frame);
  }

  [[nodiscard]] Abilities abilities() const override { return abilities_; }

  void direct(const Directions& directions) override {
    if (directions.idr) input_->pict_type = AV_PICTURE_TYPE_I;
    if (!directions.qp_offsets.empty()) attach_regions(*input_, directions.qp_offsets);
  }

  void set_bitrate(const Bitrates& rates) override {
    context_->bit_rate = rates.bitrate.value_or(context_->bit_rate);
    context_->rc_max_rate = rates.maxrate.value_or(0);
    context_->rc_buffer_size = static_cast<int>(rates.bufsize.value_or(0));
  }

  void finish() override { check(avcodec_send_frame(context_.get(), nullptr), failure_); }

  std::optional<CodedPicture> receive() override {
    collect_packets();
    if (packets_.empty()) return std::nullopt;
    if (reconstructor_) {
      lent_picture_ = reconstructor_->take(packets_.front()->pts);
      if (!lent_picture_ && drained_) throw Error(name() + " wrote a frame that does not decode");
      if (!lent_picture_) return std::nullopt;
    }
    lent_packet_ = std::move(packets_.front());
    packets_.pop_front();
    CodedPicture coded = coded_picture(*lent_packet_, *context_->codec);
    if (lent_picture_) {
      coded.reconstruction = reconstructor_->planes_of(*lent_picture_);
      if (const auto qp = mean_qp(*lent_picture_)) coded.qp = qp;
    }
    return coded;
  }

 private:
  void encode(const Picture& picture, std::int64_t stamp) {
    for (int i = 0; i < av_pix_fmt_count_planes(context_->pix_fmt); ++i) {
      input_->data[i] = const_cast<std::uint8_t*>(picture[i].data);
      input_->linesize[i] = static_cast<int>(picture[i].pitch);
    }
    input_->pts = stamp;
    check(avcodec_send_frame(context_.get(), input_.get()), failure_);
    input_->pict_type = AV_PICTURE_TYPE_NONE;
    av_frame_remove_side_data(input_.get(), AV_FRAME_DATA_REGIONS_OF_INTEREST);
    if (input_->buf[0] != nullptr && av_buffer_get_ref_count(input_->buf[0]) > 1) {
      throw Error(name() + " kept a frame that it was only lent");
    }
  }

  /// Leaves the `pts` and the SPS of `packet` as they would be had the encoder been given frame numbers.
  void count_in_frames(Owned<AVPacket>& packet, CodecClock& clock) {
    if ((packet->flags & AV_PKT_FLAG_KEY) != 0)
      state_frame_rate(packet, context_->time_base, context_->framerate);
    packet->pts = clock.take(packet->pts);
  }

  void collect_packets() {
    while (!drained_) {
      auto packet = own(av_packet_alloc());
      const int status = avcodec_receive_packet(context_.get(), packet.get());
      if (status == AVERROR(EAGAIN)) return;
      drained_ = status == AVERROR_EOF;
      if (!drained_) check(status, failure_);
      if (!drained_ && slices_ > 1) note_other_slices(*context_, *packet, std::exchange(slices_, 1));
      if (!drained_ && clock_) count_in_frames(packet, *clock_);
      // x265's own is wrong for a video that is shorter than its reordering.
      if (!drained_ && (clock_ || is_x265(*context_->codec)))
        packet->dts = coded_frames_++ - context_->has_b_frames;
      if (reconstructor_) reconstructor_->send(drained_ ? nullptr : packet.get());
      if (!drained_) packets_.push_back(std::move(packet));
    }
  }

  Owned<AVCodecContext> context_;
  std::string failure_;
  AVRational time_base_;  ///< The unit of the frames' `pts`.
  int slices_;            ///< The number that was asked for, until a packet has been checked.
  Abilities abilities_;
  std::optional<CodecClock> clock_;  ///< If the encoder follows timestamps.
  std::int64_t coded_frames_ = 0;
  Owned<AVFrame> input_ = own(av_frame_alloc());
  std::optional<Reconstructor> reconstructor_;
  std::deque<Owned<AVPacket>> packets_;  ///< In coding order; each waits here for its reconstruction.
  bool drained_ = false;
  Owned<AVPacket> lent_packet_;
  Owned<AVFrame> lent_picture_;
};

}  // namespace

std::string find_codec(const std::string& name, Standard codec) {
  return encoder_named(name, codec).name;
}

std::unique_ptr<Codec> open_codec(const std::string& name, const VideoFormat& format,
                                  const Settings& settings) {
  validate(format, settings);
  return std::make_unique<Libavcodec>(encoder_named(name, settings.codec), format, settings);
}

std::string ffmpeg_version() {
  return av_version_info();
}

}  // namespace vpipe::io
