#include "io/mux/open_track.hpp"

#include <algorithm>

#include "io/base/notes.hpp"
#include "io/mux/aac_track.hpp"
#include "io/mux/text_track.hpp"

namespace vpipe::io {
namespace {

class CopiedTrack final : public TrackWriter {
 public:
  CopiedTrack(const AVCodecParameters& parameters, const Container& container)
      : parameters_(parameters), hides_start_(container.is_iso()) {}

  void describe(AVCodecParameters& parameters) const override {
    if (avcodec_parameters_copy(&parameters, &parameters_) < 0) throw std::bad_alloc();
    parameters.codec_tag = 0;
    // AVI states these as it pleases, and other muxers would believe it.
    if (parameters.codec_id == AV_CODEC_ID_MP3 || parameters.codec_id == AV_CODEC_ID_AC3)
      parameters.block_align = 0;
  }

  bool write(AVPacket& packet, const Emit& emit) override {
    if (lacks_adts_header(packet) || is_zeroed(packet)) return false;
    const std::int64_t end = packet.pts + packet.duration;
    if (parameters_.codec_type == AVMEDIA_TYPE_SUBTITLE && packet.pts < 0) {
      if (end <= 0) return true;
      packet.pts = packet.dts = 0;
      packet.duration = end;
    }
    // A decoder needs the audio just before the start. Only an edit list can hide more than a packet of that.
    constexpr std::int64_t kPreRoll = 100'000;
    constexpr std::int64_t kRounding = 1'000;
    const bool is_past_the_edit = (packet.flags & AV_PKT_FLAG_DISCARD) != 0 && packet.pts > 0;
    if (end < -(hides_start_ ? kPreRoll : kRounding) || is_past_the_edit) return true;
    packet.flags &= ~AV_PKT_FLAG_DISCARD;
    emit(packet);
    return true;
  }

 private:
  /// A muxer would fail the whole file for one such packet.
  [[nodiscard]] bool lacks_adts_header(const AVPacket& packet) const {
    return parameters_.codec_id == AV_CODEC_ID_AAC && parameters_.extradata_size == 0 &&
           (packet.size < 7 || packet.data[0] != 0xff || packet.data[1] < 0xf0);
  }

  /// Only uncompressed sound can be all zeros.
  [[nodiscard]] bool is_zeroed(const AVPacket& packet) const {
    const auto coded = {AV_CODEC_ID_AAC, AV_CODEC_ID_MP2,  AV_CODEC_ID_MP3,
                        AV_CODEC_ID_AC3, AV_CODEC_ID_EAC3, AV_CODEC_ID_FLAC};
    return std::ranges::count(coded, parameters_.codec_id) != 0 &&
           std::ranges::all_of(bytes_of(packet), [](std::uint8_t byte) { return byte == 0; });
  }

  const AVCodecParameters& parameters_;
  bool hides_start_;
};

std::unique_ptr<TrackWriter> open_audio(const Track& track, const std::string& input,
                                        const Container& container, Audio audio) {
  const AVCodecParameters& parameters = *track.parameters;
  const AVCodecID codec = parameters.codec_id;
  if (is_undescribed_audio(parameters)) return nullptr;
  const std::string subject = input + ": " + track.description;
  if (!track.is_guessed && container.holds(parameters) &&
      (audio == Audio::copy || codec == AV_CODEC_ID_AAC)) {
    if (container.kind == Container::Kind::mp4 &&
        (codec == AV_CODEC_ID_AC3 || codec == AV_CODEC_ID_EAC3 || codec == AV_CODEC_ID_ALAC)) {
      note_change("{} is copied, and most browsers will not play it; `audio = aac` converts it", subject);
    }
    return std::make_unique<CopiedTrack>(parameters, container);
  }
  std::unique_ptr<TrackWriter> writer = container.holds_aac() ? open_aac_track(track, input) : nullptr;
  if (writer && audio == Audio::copy)
    note_change("{} cannot be copied into this {} output, so it is converted to AAC", subject,
                container.name);
  return writer;
}

}  // namespace

std::unique_ptr<TrackWriter> open_track(const Track& track, const std::string& input,
                                        const Container& container, Audio audio) {
  const AVCodecParameters& parameters = *track.parameters;
  if (parameters.codec_type == AVMEDIA_TYPE_AUDIO) return open_audio(track, input, container, audio);
  if (container.holds(parameters)) return std::make_unique<CopiedTrack>(parameters, container);
  if (parameters.codec_type != AVMEDIA_TYPE_SUBTITLE) return nullptr;
  const AVCodecDescriptor* codec = avcodec_descriptor_get(parameters.codec_id);
  if (codec == nullptr || (codec->props & AV_CODEC_PROP_TEXT_SUB) == 0) return nullptr;
  auto writer = open_text_track(track, container.text_codec());
  if (writer)
    note_change("{}: {} is converted to {}", input, track.description,
                avcodec_get_name(container.text_codec()));
  return writer;
}

}  // namespace vpipe::io
