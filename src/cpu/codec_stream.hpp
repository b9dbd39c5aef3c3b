#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "src/image/geometry.hpp"
#include "src/pipeline/stream.hpp"
#include "src/plan/decode_times.hpp"
#include "src/profile/codec_time.hpp"
#include "vpipe/codec.hpp"
#include "vpipe/encoder.hpp"

namespace vpipe::cpu {

/// A stream whose backend only analyses. It passes the frames through a `Codec` on the thread that drains,
/// and joins each packet with its frame's statistics again.
class CodecStream final : public Stream {
 public:
  CodecStream(const VideoFormat& format, const Settings& settings, StreamParts parts,
              std::unique_ptr<Codec> codec);

  [[nodiscard]] bool drained() const override;
  [[nodiscard]] std::string encoder_name() const override { return name_; }
  [[nodiscard]] Codec::Abilities abilities() const override { return abilities_; }

 private:
  /// A frame inside the codec. Entries are reused, so there are as many as the codec delays frames.
  struct InCodec {
    bool in_use = false;
    std::int64_t pts = 0;
    std::int64_t duration = 0;
    Clock::time_point submitted{};
    FrameStats stats{};
    std::vector<std::uint8_t> luma{};  ///< For the PSNR.
    std::vector<std::uint8_t> sei{};
    Bitrates rates{};
  };

  std::optional<Packet> next_packet(Clock::time_point deadline) override;
  std::optional<Packet> take_packet();
  void send(const Held& frame);
  Packet packet_of(const CodedPicture& coded);
  std::span<const std::uint8_t> with_sei(std::span<const std::uint8_t> data,
                                         std::span<const std::uint8_t> sei);
  void watch_vbv(const Packet& packet, const Bitrates& rates);

  std::unique_ptr<Codec> codec_;
  std::string name_ = codec_->name();
  Codec::Abilities abilities_ = codec_->abilities();
  Geometry size_;
  int bit_depth_;
  int row_bytes_;
  bool statistics_;
  bool reconstruction_;
  bool flushed_ = false;
  std::vector<InCodec> in_codec_;
  std::vector<std::uint8_t> spliced_;
  DecodeTimes times_;
  CodecTime time_;
  bool gave_packet_ = false;  ///< Whether the last call gave a packet.
  bool is_dry_ = true;        ///< The codec had no packet, and has had no frame since.

  Bitrates codec_rates_;
  bool watches_vbv_;  ///< Cleared once the codec has broken the VBV, which is reported only once.
  bool is_timed_;
  double tick_;      ///< The seconds in a unit of `dts` if `is_timed_`, and otherwise in a frame.
  double buffered_;  ///< The bits in the VBV buffer.
  std::optional<std::int64_t> last_dts_;
};

}  // namespace vpipe::cpu
